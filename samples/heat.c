/* Heat spreading through a square plate whose edges are held at zero.
 *
 *   heat [SIZE [STEPS]]
 *
 * Explicit finite differences on SIZE x SIZE points, with all time steps inside one parallel region.
 * The plate starts as a sum of sine waves, each of which decays at a rate known in closed form, so
 * the result is checked at every point. Writes the final temperatures to heat.ppm.
 */
#define _POSIX_C_SOURCE 200809L
#include <math.h>

#include "sample.h"

#define USAGE "heat [SIZE [STEPS]]"
#define PICTURE "heat.ppm"
#define PI 3.14159265358979323846

/* Diffusivity * dt / dx^2. The scheme is stable up to 1/4. */
static const double RATE = 0.2;
static const double TOLERANCE = 1e-9;

static const struct {
  int x, y;
  double amplitude;
} WAVES[] = {{1, 1, 1.0}, {2, 3, 0.35}, {5, 2, -0.3}, {7, 9, 0.25}, {16, 13, 0.2}};

/* Writes the exact solution of the difference equations after `steps` steps. */
static void exact_solution(double *plate, int size, int steps) {
  double *along_x = allocate(size, sizeof *along_x);
  double angle = PI / (size - 1);
  memset(plate, 0, (size_t)size * size * sizeof *plate);
  for (size_t w = 0; w < sizeof WAVES / sizeof *WAVES; w++) {
    double decay = 1 - RATE * (4 - 2 * cos(WAVES[w].x * angle) - 2 * cos(WAVES[w].y * angle));
    double amplitude = WAVES[w].amplitude * pow(decay, steps);
    for (int x = 0; x < size; x++)
      along_x[x] = amplitude * sin(WAVES[w].x * x * angle);
    for (int y = 1; y < size - 1; y++) {
      double along_y = sin(WAVES[w].y * y * angle);
      for (int x = 1; x < size - 1; x++)
        plate[y * size + x] += along_x[x] * along_y;
    }
  }
  free(along_x);
}

static void advance_row(double *restrict next, const double *restrict row, int size) {
  for (int x = 1; x < size - 1; x++)
    next[x] = row[x] + RATE * (row[x - size] + row[x + size] + row[x - 1] + row[x + 1] - 4 * row[x]);
}

static double mean(const double *plate, int size) {
  double sum = 0;
  for (int i = 0; i < size * size; i++)
    sum += plate[i];
  return sum / size / size;
}

/* Step s reads plates[s % 2] and writes the other. */
static void simulate(double *plates[2], int size, int steps) {
  int report_every = (steps + 9) / 10;
#pragma omp parallel
  for (int step = 0; step < steps; step++) {
    const double *now = plates[step % 2];
    double *next = plates[1 - step % 2];
#pragma omp for schedule(static)
    for (int y = 1; y < size - 1; y++)
      advance_row(next + y * size, now + y * size, size);

    if ((step + 1) % report_every == 0 || step + 1 == steps) {
#pragma omp single
      {
        printf("step %d of %d: mean temperature %.12f\n", step + 1, steps, mean(next, size));
        fflush(stdout);
      }
    }
  }
}

static int shade(double level) { return (int)(255 * fmin(1, fmax(0, level))); }

/* From black through red and yellow to white. */
static void write_picture(const double *plate, int size) {
  double coldest = 0, hottest = 1e-300;
  for (int i = 0; i < size * size; i++) {
    coldest = fmin(coldest, plate[i]);
    hottest = fmax(hottest, plate[i]);
  }
  FILE *file = fopen(PICTURE, "wb");
  if (file) {
    fprintf(file, "P6\n%d %d\n255\n", size, size);
    for (int i = 0; i < size * size; i++)
      for (int channel = 0; channel < 3; channel++)
        putc(shade(3 * (plate[i] - coldest) / (hottest - coldest) - channel), file);
  }
  if (!file || ferror(file) || fclose(file)) {
    perror(PICTURE);
    exit(EXIT_FAILURE);
  }
}

int main(int argc, char **argv) {
  expect_at_most(argc, 2, USAGE);
  int size = argument(argc, argv, 1, "SIZE", 512, 3, 10000, USAGE);
  int steps = argument(argc, argv, 2, "STEPS", 10000, 1, 1000000000, USAGE);
  size_t points = (size_t)size * size;
  double *plates[2] = {allocate(points, sizeof(double)), allocate(points, sizeof(double))};
  printf("heat: %d x %d points, %d steps\n", size, size, steps);
  exact_solution(plates[0], size, 0);

  double start = seconds();
  simulate(plates, size, steps);
  fprintf(stderr, "time: %.3f s\n", seconds() - start);

  double *result = plates[steps % 2], *exact = plates[1 - steps % 2];
  exact_solution(exact, size, steps);
  double error = 0;
  for (size_t i = 0; i < points; i++)
    error = worse(error, fabs(result[i] - exact[i]));
  write_picture(result, size);
  printf("wrote %s\n", PICTURE);
  int right = check("largest distance from the exact solution", error, TOLERANCE);
  free(plates[0]);
  free(plates[1]);
  return verdict(right);
}
