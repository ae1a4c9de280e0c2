/* Solves Poisson's equation on a square grid by conjugate gradients.
 *
 *   cg [SIZE]
 *
 * The matrix is the five-point Laplacian on SIZE x SIZE unknowns, stored as compressed sparse rows.
 * Each iteration is three short parallel loops, two of them with a reduction. The right-hand side is
 * made from a known solution, and the check uses the stencil itself, not the stored matrix.
 */
#define _POSIX_C_SOURCE 200809L
#include <math.h>

#include "sample.h"

#define USAGE "cg [SIZE]"

/* The iteration ends when the residual has shrunk by this factor. */
static const double GOAL = 1e-12;

struct matrix {
  int rows;
  int *row_start, *column;
  double *value;
};

static struct matrix laplacian(int size) {
  int rows = size * size, entries = 0;
  struct matrix a = {rows, allocate(rows + 1, sizeof(int)), allocate(rows, 5 * sizeof(int)),
                     allocate(rows, 5 * sizeof(double))};
  for (int row = 0; row < rows; row++) {
    int x = row % size, y = row / size;
    int offset[5] = {-size, -1, 0, 1, size};
    int inside[5] = {y > 0, x > 0, 1, x < size - 1, y < size - 1};
    for (int k = 0; k < 5; k++)
      if (inside[k]) {
        a.column[entries] = row + offset[k];
        a.value[entries++] = offset[k] ? -1 : 4;
      }
    a.row_start[row + 1] = entries;
  }
  return a;
}

/* Row i of the Laplacian times v, straight from the grid. */
static double stencil(const double *v, int size, int i) {
  int x = i % size, y = i / size;
  return 4 * v[i] - (x > 0 ? v[i - 1] : 0) - (x < size - 1 ? v[i + 1] : 0) - (y > 0 ? v[i - size] : 0) -
         (y < size - 1 ? v[i + size] : 0);
}

/* Sets q = A p, and returns p . q. */
static double multiply(const struct matrix *a, const double *p, double *q) {
  double product = 0;
#pragma omp parallel for schedule(static) reduction(+ : product)
  for (int row = 0; row < a->rows; row++) {
    double sum = 0;
    for (int k = a->row_start[row]; k < a->row_start[row + 1]; k++)
      sum += a->value[k] * p[a->column[k]];
    q[row] = sum;
    product += p[row] * sum;
  }
  return product;
}

/* Moves x along p and updates the residual r. Returns r . r. */
static double descend(int n, double distance, const double *p, const double *q, double *x, double *r) {
  double square = 0;
#pragma omp parallel for schedule(static) reduction(+ : square) firstprivate(distance)
  for (int i = 0; i < n; i++) {
    x[i] += distance * p[i];
    r[i] -= distance * q[i];
    square += r[i] * r[i];
  }
  return square;
}

static void turn(int n, double keep, const double *r, double *p) {
#pragma omp parallel for schedule(static) firstprivate(keep)
  for (int i = 0; i < n; i++)
    p[i] = r[i] + keep * p[i];
}

/* Solves A x = b from x = 0, and returns the number of iterations. */
static int solve(const struct matrix *a, const double *b, double b_norm, double *x, int most_iterations) {
  int n = a->rows, iterations = 0;
  double *r = allocate(n, sizeof *r), *p = allocate(n, sizeof *p), *q = allocate(n, sizeof *q);
  memcpy(r, b, n * sizeof *r);
  memcpy(p, b, n * sizeof *p);
  double square = b_norm * b_norm;
  while (sqrt(square) > GOAL * b_norm && iterations < most_iterations) {
    double next_square = descend(n, square / multiply(a, p, q), p, q, x, r);
    turn(n, next_square / square, r, p);
    square = next_square;
    if (++iterations % 200 == 0) {
      printf("iteration %d: residual %.6e\n", iterations, sqrt(square) / b_norm);
      fflush(stdout);
    }
  }
  free(r);
  free(p);
  free(q);
  return iterations;
}

int main(int argc, char **argv) {
  expect_at_most(argc, 1, USAGE);
  int size = argument(argc, argv, 1, "SIZE", 450, 1, 4000, USAGE);
  int n = size * size;
  printf("cg: %d unknowns\n", n);
  struct matrix a = laplacian(size);
  double *known = allocate(n, sizeof *known), *b = allocate(n, sizeof *b), *x = allocate(n, sizeof *x);
  for (int i = 0; i < n; i++)
    known[i] = scatter(i);
  double b_square = 0;
  for (int i = 0; i < n; i++) {
    b[i] = stencil(known, size, i);
    b_square += b[i] * b[i];
  }

  double start = seconds();
  int iterations = solve(&a, b, sqrt(b_square), x, 20 * size);
  fprintf(stderr, "time: %.3f s\n", seconds() - start);
  printf("%d iterations\n", iterations);

  double residual_square = 0, error = 0;
  for (int i = 0; i < n; i++) {
    double residual = b[i] - stencil(x, size, i);
    residual_square += residual * residual;
    error = worse(error, fabs(x[i] - known[i]));
  }
  int right = check("true residual", sqrt(residual_square / b_square), 1e-10);
  right &= check("largest distance from the known solution", error, 1e-6);
  void *arrays[] = {a.row_start, a.column, a.value, known, b, x};
  for (size_t i = 0; i < sizeof arrays / sizeof *arrays; i++)
    free(arrays[i]);
  return verdict(right);
}
