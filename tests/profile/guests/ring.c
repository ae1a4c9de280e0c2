// Messages of known number and size, among four ranks. In a round, rank r has 2r + 2 units of work.
#include "work.h"
#include <mpi.h>
#include <stdlib.h>

static double outgoing[20000], incoming[20000];

int main(int argc, char **argv) {
  int rank, size;
  MPI_Comm alternate;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  MPI_Comm_split(MPI_COMM_WORLD, rank % 2, rank, &alternate);
  int next = (rank + 1) % size, previous = (rank + size - 1) % size;
  for (int round = 0; round < atoi(argv[1]); round++) {
    work(2 * rank + 2);
    MPI_Request requests[2];
    MPI_Irecv(incoming, 20000, MPI_DOUBLE, previous, 0, MPI_COMM_WORLD, &requests[0]);
    MPI_Isend(outgoing, 20000, MPI_DOUBLE, next, 0, MPI_COMM_WORLD, &requests[1]);
    // Rank 0 waits longest, and does so in a loop of its own.
    for (int done = rank; !done;) MPI_Test(&requests[0], &done, MPI_STATUS_IGNORE);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    MPI_Allreduce(outgoing, incoming, 100, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);

    // Ranks 0 and 1 ask, and ranks 2 and 3 answer.
    if (rank < 2) MPI_Send(outgoing, 1, MPI_DOUBLE, 1, 7, alternate);
    MPI_Recv(incoming, 1, MPI_DOUBLE, MPI_ANY_SOURCE, 7, alternate, MPI_STATUS_IGNORE);
    if (rank >= 2) MPI_Send(outgoing, 1, MPI_DOUBLE, 0, 7, alternate);
    MPI_Bcast(incoming, 30, MPI_DOUBLE, 0, alternate);
  }
  return MPI_Finalize();
}
