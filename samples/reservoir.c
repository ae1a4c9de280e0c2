/* Water pushing oil through uneven rock, from a line of wells on one side to a line on the other.
 *
 *   reservoir [SIZE [STEPS]]
 *
 * Two incompressible phases on SIZE x SIZE cells. Each step solves for the pressure, by conjugate
 * gradients over all ranks, and then carries the water along the flow, upwind. Ranks may come and go
 * between any two steps, and the output stays the same. The checks are the true residual of every
 * solve, the balances of water and oil, and that no cell is more than full or less than empty.
 * Writes the final share of water to reservoir.ppm.
 */
#define _POSIX_C_SOURCE 200809L
#include <math.h>

#include "strips.h"

#define USAGE "reservoir [SIZE [STEPS]]"

/* A cell's pores hold one unit of fluid. Each cell of the first row takes in one unit of water in a
 * unit of time, and below the last row the pressure is zero. */
static const double FLOOD = 0.5; /* all the water pumped in, as a share of all the pores */
static const double OIL_VISCOSITY = 5;       /* water's is 1 */
static const double STEEPEST_FRACTION = 2.5; /* a bound on the slope of water_fraction */
/* A solve ends when the residual has shrunk by this factor. */
static const double GOAL = 1e-11;

enum {
  ROCK,      /* permeability */
  WATER,     /* the share of the pores that holds water */
  PRESSURE,
  MOBILITY,  /* how easily the cell's fluids flow through its rock */
  EAST,      /* the flow through its eastern face for a unit of pressure; 0 at the end of a row */
  SOUTH,     /* and through its southern one */
  FRACTION,  /* the share of water in what flows out */
  SCALING,   /* the solver's preconditioner, and its vectors */
  RESIDUAL,
  DIRECTION,
  PRODUCT,
  FIELDS
};

struct progress {
  int step, iterations;
  double worst_residual, water_out, oil_out;
};

/* Random heights in [0, 1) at the whole coordinates, joined by slopes. */
static double noise(int seed, double x, double y) {
  int column = (int)x, row = (int)y, corner = (seed * 100 + row) * 100 + column;
  double u = x - column, v = y - row;
  return (1 - v) * ((1 - u) * scatter(corner) + u * scatter(corner + 1)) +
         v * ((1 - u) * scatter(corner + 100) + u * scatter(corner + 101));
}

/* Streaks of good and poor rock, some fifty times apart. */
static void deposit_rock(struct strip *s) {
  for (int i = 0; i < s->cells; i++) {
    double x = (i % s->size + 0.5) / s->size, y = (s->first + i / s->size + 0.5) / s->size;
    double grain = 0.3 + noise(0, 12 * x, 5 * y) + 0.5 * noise(1, 40 * x, 25 * y);
    s->field[ROCK][i] = grain * grain * grain;
  }
}

static double water_mobility(double water) { return water * water; }
static double oil_mobility(double water) { return (1 - water) * (1 - water) / OIL_VISCOSITY; }
static double water_fraction(double water) {
  return water_mobility(water) / (water_mobility(water) + oil_mobility(water));
}

static double in_series(double a, double b) { return 2 * a * b / (a + b); }

static void assemble(struct strip *s) {
  double *mobility = s->field[MOBILITY], *east = s->field[EAST], *south = s->field[SOUTH];
  const double *water = s->field[WATER];
  int n = s->size;
  for (int i = 0; i < s->cells; i++)
    mobility[i] = s->field[ROCK][i] * (water_mobility(water[i]) + oil_mobility(water[i]));
  exchange_halos(s, mobility);
  for (int i = 0; i < s->cells; i++) {
    east[i] = i % n < n - 1 ? in_series(mobility[i], mobility[i + 1]) : 0;
    south[i] = s->first + i / n < n - 1 ? in_series(mobility[i], mobility[i + n]) : 2 * mobility[i];
  }
  exchange_halos(s, south);
  for (int i = 0; i < s->cells; i++)
    s->field[SCALING][i] = 1 / (east[i] + east[i - 1] + south[i] + south[i - n]);
}

static double injection(const struct strip *s, int i) { return s->first == 0 && i < s->size; }

/* What flows out of cell i through each of its faces, under pressures p. */
static inline void outflows(const struct strip *s, const double *p, int i, double flow[4]) {
  const double *east = s->field[EAST], *south = s->field[SOUTH];
  flow[0] = east[i] * (p[i] - p[i + 1]);
  flow[1] = east[i - 1] * (p[i] - p[i - 1]);
  flow[2] = south[i] * (p[i] - p[i + s->size]);
  flow[3] = south[i - s->size] * (p[i] - p[i - s->size]);
}

/* Row i of the matrix times p. */
static inline double net_outflow(const struct strip *s, const double *p, int i) {
  double flow[4];
  outflows(s, p, i, flow);
  return flow[0] + flow[1] + flow[2] + flow[3];
}

static double row_dot(const struct strip *s, int row, int a, int b) {
  double sum = 0;
  for (int i = row * s->size; i < (row + 1) * s->size; i++)
    sum += s->field[a][i] * s->field[b][i];
  return sum;
}

static double row_curvature(const struct strip *s, int row) { return row_dot(s, row, DIRECTION, PRODUCT); }
static double row_residual(const struct strip *s, int row) { return row_dot(s, row, RESIDUAL, RESIDUAL); }

static double row_scaled_residual(const struct strip *s, int row) {
  double sum = 0;
  for (int i = row * s->size; i < (row + 1) * s->size; i++)
    sum += s->field[RESIDUAL][i] * s->field[RESIDUAL][i] * s->field[SCALING][i];
  return sum;
}

/* Works the residual out from the pressures, and returns its length over the right-hand side's. */
static double true_residual(struct strip *s) {
  exchange_halos(s, s->field[PRESSURE]);
  for (int i = 0; i < s->cells; i++)
    s->field[RESIDUAL][i] = injection(s, i) - net_outflow(s, s->field[PRESSURE], i);
  return sqrt(sum_rows(s, row_residual) / s->size);
}

/* Finds the pressures at which every cell gives as much as it gets, starting from the last step's. */
static void solve(struct strip *s, struct progress *p) {
  double *pressure = s->field[PRESSURE], *residual = s->field[RESIDUAL];
  double *direction = s->field[DIRECTION], *product = s->field[PRODUCT];
  const double *scaling = s->field[SCALING];
  const int cells = s->cells;
  true_residual(s);
  double square = sum_rows(s, row_scaled_residual), keep = 0;
  for (int left = 100 * s->size; left > 0 && square > GOAL * GOAL * s->size; left--) {
    for (int i = 0; i < cells; i++)
      direction[i] = scaling[i] * residual[i] + keep * direction[i];
    exchange_halos(s, direction);
    for (int i = 0; i < cells; i++)
      product[i] = net_outflow(s, direction, i);
    double distance = square / sum_rows(s, row_curvature);
    for (int i = 0; i < cells; i++) {
      pressure[i] += distance * direction[i];
      residual[i] -= distance * product[i];
    }
    double next_square = sum_rows(s, row_scaled_residual);
    keep = next_square / square;
    square = next_square;
    p->iterations++;
  }
  p->worst_residual = worse(p->worst_residual, true_residual(s));
}

static double fastest_outflow(const struct strip *s) {
  double fastest = 0, flow[4];
  for (int i = 0; i < s->cells; i++) {
    outflows(s, s->field[PRESSURE], i, flow);
    fastest = fmax(fastest, fmax(flow[0], 0) + fmax(flow[1], 0) + fmax(flow[2], 0) + fmax(flow[3], 0));
  }
  MPI_Allreduce(MPI_IN_PLACE, &fastest, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  return fastest;
}

/* Adds what the wells of the last row draw in `time` to the totals. */
static void produce(const struct strip *s, struct progress *p, double time) {
  double drawn[2] = {0, 0};
  if (s->rows && s->first + s->rows == s->size)
    for (int i = s->cells - s->size; i < s->cells; i++) {
      double flow = s->field[SOUTH][i] * s->field[PRESSURE][i];
      drawn[0] += flow * s->field[FRACTION][i];
      drawn[1] += flow * (1 - s->field[FRACTION][i]);
    }
  /* All ranks but one add zero, so the order does not matter. */
  MPI_Allreduce(MPI_IN_PLACE, drawn, 2, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  p->water_out += time * drawn[0];
  p->oil_out += time * drawn[1];
}

/* Carries the water along for `time`, in slices so short that no cell overflows. */
static void transport(struct strip *s, struct progress *p, double time) {
  double *water = s->field[WATER], *fraction = s->field[FRACTION];
  const int neighbour[4] = {1, -1, s->size, -s->size};
  int slices = (int)(time * STEEPEST_FRACTION * fastest_outflow(s)) + 1;
  for (int slice = 0; slice < slices; slice++) {
    for (int i = 0; i < s->cells; i++)
      fraction[i] = water_fraction(water[i]);
    exchange_halos(s, fraction);
    for (int i = 0; i < s->cells; i++) {
      double flow[4], gain = injection(s, i);
      outflows(s, s->field[PRESSURE], i, flow);
      for (int face = 0; face < 4; face++)
        gain -= flow[face] * fraction[flow[face] > 0 ? i : i + neighbour[face]];
      water[i] += time / slices * gain;
    }
    produce(s, p, time / slices);
  }
}

static void simulate(struct strip *s, struct progress *p, int steps) {
  double pores = (double)s->size * s->size;
  int report_every = (steps + 9) / 10;
  while (p->step < steps) {
    assemble(s);
    solve(s, p);
    transport(s, p, FLOOD * s->size / steps);
    p->step++;
    if (s->rank == 0 && (p->step % report_every == 0 || p->step == steps)) {
      printf("step %d of %d: %.10f%% of the oil recovered, %d iterations so far\n", p->step, steps,
             100 * p->oil_out / pores, p->iterations);
      fflush(stdout);
    }
    follow_world(s);
  }
}

static double row_water(const struct strip *s, int row) {
  double sum = 0;
  for (int i = row * s->size; i < (row + 1) * s->size; i++)
    sum += s->field[WATER][i];
  return sum;
}

static double row_excess(const struct strip *s, int row) {
  double sum = 0;
  for (int i = row * s->size; i < (row + 1) * s->size; i++)
    sum += fmax(0, fmax(-s->field[WATER][i], s->field[WATER][i] - 1));
  return sum;
}

/* From the brown of oil to the blue of water. */
static void paint(const struct strip *s, int i, double colour[3]) {
  double water = s->field[WATER][i];
  colour[0] = 0.25 + 0.1 * water;
  colour[1] = 0.15 + 0.7 * water;
  colour[2] = 0.05 + 1.2 * water;
}

int main(int argc, char **argv) {
  expect_at_most(argc, 2, USAGE);
  int size = argument(argc, argv, 1, "SIZE", 120, 2, 2000, USAGE);
  int steps = argument(argc, argv, 2, "STEPS", 30, 1, 1000000, USAGE);
  struct progress p = {0};
  struct strip s = {.size = size, .fields = FIELDS, .common = &p, .common_bytes = sizeof p};
  if (start_strip(&s, &argc, &argv)) {
    if (s.rank == 0)
      printf("reservoir: %d x %d cells, %d steps\n", size, size, steps);
    deposit_rock(&s);
  }

  double start = seconds();
  simulate(&s, &p, steps);
  if (s.rank == 0)
    fprintf(stderr, "time: %.3f s\n", seconds() - start);

  write_picture(&s, "reservoir.ppm", paint);
  double stored = sum_rows(&s, row_water), excess = sum_rows(&s, row_excess);
  int status = EXIT_SUCCESS;
  if (s.rank == 0) {
    double pumped = FLOOD * size * size;
    int right = check("largest true residual", p.worst_residual, 1e-8);
    right &= check("water unaccounted for", fabs(pumped - p.water_out - stored) / pumped, 1e-10);
    right &= check("oil unaccounted for", fabs(stored - p.oil_out) / pumped, 1e-8);
    right &= check("water beyond empty or full", excess, 1e-6);
    status = verdict(right);
  }
  free_fields(&s);
  MPI_Finalize();
  return status;
}
