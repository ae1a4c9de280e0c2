/* A tsunami that crosses a deep plain, is bent by a seamount and an island, and climbs a shelf.
 *
 *   tsunami [SIZE [MINUTES]]
 *
 * The linear shallow-water equations in a closed square basin, by leapfrog steps on a staggered grid
 * of SIZE x SIZE cells. Ranks may come and go between any two steps, and the output stays the same.
 * The scheme conserves volume and energy, and over the plain a long wave must travel at the square
 * root of gravity times depth: all three are checked. Writes the final sea surface to tsunami.ppm.
 */
#define _POSIX_C_SOURCE 200809L
#include <math.h>

#include "strips.h"

#define USAGE "tsunami [SIZE [MINUTES]]"

/* In metres and seconds. y runs south from the fault, which is the basin's northern edge. */
static const double GRAVITY = 9.81, BASIN = 1000e3, PLAIN_DEPTH = 4000;
static const double UPLIFT = 2, FAULT_WIDTH = 60e3;
/* The share of a cell that the fastest wave crosses in a step. The scheme is stable up to 0.7. */
static const double COURANT = 0.6;
/* The wave is timed between these moments, when all of it is over the plain. */
static const double FIRST_SIGHTING = 10 * 60, SECOND_SIGHTING = 20 * 60;

/* The height of the surface at a cell's centre; the flow and depth at its eastern and southern faces.
 * A coast is a face of depth 0, so nothing flows from the end of a row to the start of the next. */
enum { HEIGHT, EAST_FLOW, SOUTH_FLOW, EAST_DEPTH, SOUTH_DEPTH, FIELDS };

struct progress {
  int step;
  double first_volume, first_energy;
  double first_sighted_at, speed;
};

/* Seconds in a step, for each metre of a cell's width. */
static double pace(void) { return COURANT / sqrt(GRAVITY * PLAIN_DEPTH); }

/* Falls smoothly from 1 at the centre to 0 at the radius. */
static double hill(double dx, double dy, double radius) {
  double rest = 1 - (dx * dx + dy * dy) / (radius * radius);
  return rest > 0 ? rest * rest * rest : 0;
}

static double depth_of_cell(int size, int column, int row) {
  if (column >= size || row >= size)
    return 0;
  double x = (column + 0.5) * BASIN / size, y = (row + 0.5) * BASIN / size;
  double seamount = 0.9 * hill(x - 300e3, y - 500e3, 140e3);
  double island = 1.5 * hill(x - 720e3, y - 520e3, 130e3);
  double shelf = 1.1 * hill(0.2 * (x - 500e3), y - BASIN, 300e3);
  return PLAIN_DEPTH * fmax(0, 1 - seamount - island - shelf);
}

static void quake(struct strip *s) {
  for (int i = 0; i < s->cells; i++) {
    int column = i % s->size, row = s->first + i / s->size;
    double depth = depth_of_cell(s->size, column, row);
    s->field[HEIGHT][i] = UPLIFT * hill(0, (row + 0.5) * BASIN / s->size, FAULT_WIDTH);
    s->field[EAST_DEPTH][i] = fmin(depth, depth_of_cell(s->size, column + 1, row));
    s->field[SOUTH_DEPTH][i] = fmin(depth, depth_of_cell(s->size, column, row + 1));
  }
}

static inline double outflow(const double *east, const double *south, int size, int i) {
  return east[i] - east[i - 1] + south[i] - south[i - size];
}

/* Slopes drive the flows, and then the flows move the surface. */
static void advance(struct strip *s) {
  double *height = s->field[HEIGHT], *east = s->field[EAST_FLOW], *south = s->field[SOUTH_FLOW];
  const double *east_depth = s->field[EAST_DEPTH], *south_depth = s->field[SOUTH_DEPTH];
  const double step = pace(), pull = GRAVITY * step;
  const int size = s->size, cells = s->cells;
  exchange_halos(s, height);
  for (int i = 0; i < cells; i++) {
    east[i] -= pull * east_depth[i] * (height[i + 1] - height[i]);
    south[i] -= pull * south_depth[i] * (height[i + size] - height[i]);
  }
  exchange_halos(s, south);
  for (int i = 0; i < cells; i++)
    height[i] -= step * outflow(east, south, size, i);
}

static double row_volume(const struct strip *s, int row) {
  double sum = 0;
  for (int i = row * s->size; i < (row + 1) * s->size; i++)
    sum += s->field[HEIGHT][i];
  return sum;
}

static double row_moment(const struct strip *s, int row) {
  return row_volume(s, row) * (s->first + row + 0.5) * BASIN / s->size;
}

static double kinetic(double flow, double depth) { return depth > 0 ? flow * flow / depth : 0; }

/* The flows are half a step behind the surface, so its heights before and after them are paired. */
static double row_energy(const struct strip *s, int row) {
  const double *height = s->field[HEIGHT], *east = s->field[EAST_FLOW], *south = s->field[SOUTH_FLOW];
  double sum = 0;
  for (int i = row * s->size; i < (row + 1) * s->size; i++) {
    double before = height[i] + pace() * outflow(east, south, s->size, i);
    sum += GRAVITY * before * height[i] + kinetic(east[i], s->field[EAST_DEPTH][i]) +
           kinetic(south[i], s->field[SOUTH_DEPTH][i]);
  }
  return sum;
}

/* How far from the fault the centre of the raised water is. */
static double distance_run(const struct strip *s) {
  double moment = sum_rows(s, row_moment);
  return moment / sum_rows(s, row_volume);
}

static double highest_wave(const struct strip *s) {
  double highest = 0;
  for (int i = 0; i < s->cells; i++)
    highest = worse(highest, s->field[HEIGHT][i]);
  MPI_Allreduce(MPI_IN_PLACE, &highest, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  return highest;
}

static void simulate(struct strip *s, struct progress *p, int minutes) {
  double step_seconds = pace() * BASIN / s->size;
  int steps = (int)(minutes * 60 / step_seconds), report_every = (steps + 9) / 10;
  int first = (int)(FIRST_SIGHTING / step_seconds), second = (int)(SECOND_SIGHTING / step_seconds);
  while (p->step < steps) {
    advance(s);
    p->step++;
    if (p->step == first)
      p->first_sighted_at = distance_run(s);
    if (p->step == second)
      p->speed = (distance_run(s) - p->first_sighted_at) / ((second - first) * step_seconds);
    if (p->step % report_every == 0 || p->step == steps) {
      double highest = highest_wave(s);
      if (s->rank == 0) {
        printf("step %d of %d: the highest wave is %.12f m\n", p->step, steps, highest);
        fflush(stdout);
      }
    }
    follow_world(s);
  }
}

/* Land is sand; the sea is blue, paler where it is shallow, with white crests and dark troughs. */
static void paint(const struct strip *s, int i, double colour[3]) {
  double depth = depth_of_cell(s->size, i % s->size, s->first + i / s->size);
  double light = 0.2 * (1 - depth / PLAIN_DEPTH) + 1.2 * s->field[HEIGHT][i] / UPLIFT;
  colour[0] = depth > 0 ? 0.05 + light : 0.80;
  colour[1] = depth > 0 ? 0.25 + light : 0.72;
  colour[2] = depth > 0 ? 0.55 + light : 0.50;
}

int main(int argc, char **argv) {
  expect_at_most(argc, 2, USAGE);
  int size = argument(argc, argv, 1, "SIZE", 700, 64, 10000, USAGE);
  int minutes = argument(argc, argv, 2, "MINUTES", 70, 20, 100000, USAGE);
  struct progress p = {0};
  struct strip s = {.size = size, .fields = FIELDS, .common = &p, .common_bytes = sizeof p};
  if (start_strip(&s, &argc, &argv)) {
    if (s.rank == 0)
      printf("tsunami: %d x %d cells, %d minutes\n", size, size, minutes);
    quake(&s);
    p.first_volume = sum_rows(&s, row_volume);
    p.first_energy = sum_rows(&s, row_energy);
  }

  double start = seconds();
  simulate(&s, &p, minutes);
  if (s.rank == 0)
    fprintf(stderr, "time: %.3f s\n", seconds() - start);

  write_picture(&s, "tsunami.ppm", paint);
  double volume = sum_rows(&s, row_volume), energy = sum_rows(&s, row_energy);
  int status = EXIT_SUCCESS;
  if (s.rank == 0) {
    double theory = sqrt(GRAVITY * PLAIN_DEPTH);
    printf("over the plain the wave ran at %.3f m/s, and theory says %.3f\n", p.speed, theory);
    int right = check("error in the speed", fabs(p.speed / theory - 1), 1e-3);
    right &= check("change in volume", fabs(volume / p.first_volume - 1), 1e-11);
    right &= check("change in energy", fabs(energy / p.first_energy - 1), 1e-11);
    status = verdict(right);
  }
  free_fields(&s);
  MPI_Finalize();
  return status;
}
