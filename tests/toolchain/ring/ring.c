#include <mpi.h>

#include "ring.h"

int count_threads(void) {
  int threads = 0;
#pragma omp parallel reduction(+ : threads)
  threads++;
  MPI_Allreduce(MPI_IN_PLACE, &threads, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  return threads;
}
