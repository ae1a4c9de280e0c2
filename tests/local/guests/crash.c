// Crashes in the way that its argument names, after a gate. Tests find lines by their comments.
#include "gate.h"
#include <assert.h>
#include <mpi.h>
#include <omp.h>

static int *volatile nothing;
static void *volatile kept;
static volatile size_t length = 1 << 16;
static char buffer[1 << 16];

static inline __attribute__((always_inline)) void poke(int *at) {
  at[3] = 1; // STORE
}

static __attribute__((noinline)) void crash(const char *how) {
  gate(1);
  if (!strcmp(how, "wide"))
    for (int block = 0; block < 5; block++) CHECK(kept = malloc(1 << 30));
  if (!strcmp(how, "assert")) assert(nothing); // ASSERT
  if (!strcmp(how, "copy")) memcpy(buffer, nothing, length); // COPY
  if (!strcmp(how, "fill")) memset(nothing, 1, length); // FILL
  if (!strcmp(how, "wild")) nothing = (int *)0xf0000000;
  poke(nothing); // POKE
  puts(buffer);
}

int main(int argc, char **argv) {
  int rank, size;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  if (size == 1) crash(argv[1]); // MAIN
#pragma omp parallel num_threads(3)
  if (rank == 1 && omp_get_thread_num() == 2) crash(argv[1]); // REGION
  MPI_Finalize();
}
