// Each of four ranks stops in turn. Meanwhile rank 0 tests in a loop of its own, and the others wait.
#include "stop.h"
#include <mpi.h>

int main(int argc, char **argv) {
  const char *names[] = {"rank0", "rank1", "rank2", "rank3"};
  int rank;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  for (int turn = 0; turn < 4; turn++) {
    MPI_Request request;
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == turn) stop(names[turn], rank);
    MPI_Ibarrier(MPI_COMM_WORLD, &request);
    for (int done = rank; !done;) MPI_Test(&request, &done, MPI_STATUS_IGNORE);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
  }
  return MPI_Finalize();
}
