/* The Ising model of a magnet on a square torus, with MPI between blocks and OpenMP within them.
 *
 *   ising [SIZE [SWEEPS]]
 *
 * Metropolis sweeps over SIZE x SIZE spins, a colour of the chessboard at a time, at temperatures on
 * both sides of the critical one. Each random number belongs to a site and a sweep, and all sums are
 * whole numbers, so the output is the same for any ranks and threads. The mean energies are checked
 * against Onsager's exact solution.
 */
#define _POSIX_C_SOURCE 200809L
#include <math.h>
#include <mpi.h>

#include "sample.h"

#define USAGE "ising [SIZE [SWEEPS]]"

static const double TEMPERATURES[] = {1.6, 2.0, 2.8, 3.5};
enum { SETTLING_SWEEPS = 60 };

/* This rank's rectangle of spins, within a border that holds its neighbours' edges. */
struct block {
  MPI_Comm torus;
  MPI_Datatype column;
  int size, first[2], count[2], stride;
  signed char *spins;
};

static signed char *spin(const struct block *b, int y, int x) {
  return b->spins + (y + 1) * b->stride + x + 1;
}

static struct block cut_block(int size) {
  struct block b = {.size = size};
  int ranks, shape[2] = {0, 0}, periodic[2] = {1, 1}, place[2];
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  MPI_Dims_create(ranks, 2, shape);
  if (shape[0] > size) {
    fprintf(stderr, "SIZE must be at least %d for %d ranks\n", shape[0], ranks);
    MPI_Abort(MPI_COMM_WORLD, EXIT_USAGE);
  }
  MPI_Cart_create(MPI_COMM_WORLD, 2, shape, periodic, 0, &b.torus);
  MPI_Cart_get(b.torus, 2, shape, periodic, place);
  for (int axis = 0; axis < 2; axis++) {
    b.first[axis] = place[axis] * size / shape[axis];
    b.count[axis] = (place[axis] + 1) * size / shape[axis] - b.first[axis];
  }
  b.stride = b.count[1] + 2;
  b.spins = allocate(b.count[0] + 2, b.stride);
  MPI_Type_vector(b.count[0], 1, b.stride, MPI_SIGNED_CHAR, &b.column);
  MPI_Type_commit(&b.column);
  return b;
}

static void exchange_edges(const struct block *b) {
  for (int axis = 0; axis < 2; axis++) {
    MPI_Datatype type = axis ? b->column : MPI_SIGNED_CHAR;
    int count = axis ? 1 : b->count[1], step = axis ? 1 : b->stride, before, after;
    signed char *first = spin(b, 0, 0), *last = first + (b->count[axis] - 1) * step;
    MPI_Cart_shift(b->torus, axis, 1, &before, &after);
    MPI_Sendrecv(last, count, type, after, 0, first - step, count, type, before, 0, b->torus,
                 MPI_STATUS_IGNORE);
    MPI_Sendrecv(first, count, type, before, 1, last + step, count, type, after, 1, b->torus,
                 MPI_STATUS_IGNORE);
  }
}

/* Offers a flip to every spin of one colour. None of them is another's neighbour. */
static void flip_colour(const struct block *b, int colour, double temperature, unsigned long long sweep) {
  /* By how many of the four neighbours agree with the spin. */
  const double chance[5] = {1, 1, 1, exp(-4 / temperature), exp(-8 / temperature)};
#pragma omp parallel for schedule(static)
  for (int y = 0; y < b->count[0]; y++) {
    unsigned long long site = (sweep * b->size + b->first[0] + y) * b->size + b->first[1];
    signed char *row = spin(b, y, 0);
    const int width = b->count[1], stride = b->stride;
    for (int x = (colour + b->first[0] + y + b->first[1]) % 2; x < width; x += 2) {
      int around = row[x - 1] + row[x + 1] + row[x - stride] + row[x + stride];
      row[x] *= 1 - 2 * (scatter(site + x) < chance[(4 + row[x] * around) / 2]);
    }
  }
  exchange_edges(b);
}

static long long block_energy(const struct block *b) {
  long long energy = 0;
#pragma omp parallel for schedule(static) reduction(+ : energy)
  for (int y = 0; y < b->count[0]; y++) {
    const signed char *row = spin(b, y, 0);
    int bonds = 0;
    for (int x = 0; x < b->count[1]; x++)
      bonds += row[x] * (row[x + 1] + row[x + b->stride]);
    energy -= bonds;
  }
  return energy;
}

/* The mean energy of a spin, starting with all of them up. */
static double measure(const struct block *b, double temperature, int sweeps) {
  long long energy = 0;
  memset(b->spins, 1, (size_t)(b->count[0] + 2) * b->stride);
  for (int sweep = 0; sweep < SETTLING_SWEEPS + sweeps; sweep++) {
    flip_colour(b, 0, temperature, sweep);
    flip_colour(b, 1, temperature, sweep);
    if (sweep >= SETTLING_SWEEPS)
      energy += block_energy(b);
  }
  MPI_Allreduce(MPI_IN_PLACE, &energy, 1, MPI_LONG_LONG, MPI_SUM, b->torus);
  return (double)energy / sweeps / b->size / b->size;
}

/* Onsager's energy on an endless lattice. Its elliptic integral is an arithmetic-geometric mean. */
static double exact_energy(double temperature) {
  double t = tanh(2 / temperature), modulus = 2 * t / cosh(2 / temperature);
  double arithmetic = 1, geometric = sqrt(1 - modulus * modulus);
  for (int round = 0; round < 20; round++) {
    double product = arithmetic * geometric;
    arithmetic = (arithmetic + geometric) / 2;
    geometric = sqrt(product);
  }
  return -(1 + (2 * t * t - 1) / arithmetic) / t;
}

int main(int argc, char **argv) {
  expect_at_most(argc, 2, USAGE);
  int size = argument(argc, argv, 1, "SIZE", 384, 32, 20000, USAGE);
  int sweeps = argument(argc, argv, 2, "SWEEPS", 500, 10, 10000000, USAGE);
  if (size % 2) {
    fprintf(stderr, "SIZE must be even, for the chessboard to wrap around\nusage: %s\n", USAGE);
    return EXIT_USAGE;
  }
  int provided, rank;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
  if (provided < MPI_THREAD_FUNNELED) {
    fprintf(stderr, "this MPI library does not allow threads\n");
    MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
  }
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  struct block b = cut_block(size);
  if (rank == 0)
    printf("ising: %d x %d spins, %d sweeps\n", size, size, sweeps);

  double start = seconds(), error = 0;
  for (size_t i = 0; i < sizeof TEMPERATURES / sizeof *TEMPERATURES; i++) {
    double energy = measure(&b, TEMPERATURES[i], sweeps), exact = exact_energy(TEMPERATURES[i]);
    error = worse(error, fabs(energy - exact));
    if (rank == 0) {
      printf("temperature %.1f: energy %.9f, and theory says %.6f\n", TEMPERATURES[i], energy, exact);
      fflush(stdout);
    }
  }

  int status = EXIT_SUCCESS;
  if (rank == 0) {
    fprintf(stderr, "time: %.3f s\n", seconds() - start);
    /* About six times the statistical error. */
    status = verdict(check("largest distance from theory", error, 25 / (size * sqrt(sweeps))));
  }
  free(b.spins);
  MPI_Type_free(&b.column);
  MPI_Comm_free(&b.torus);
  MPI_Finalize();
  return status;
}
