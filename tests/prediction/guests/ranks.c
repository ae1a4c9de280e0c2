/* ranks SHAPE STEPS: MPI steps of known shape.
 *   uneven       rank r works 4 (r + 1) units, and all meet
 *   ring         32 units are divided, both neighbours get 800 bytes at once, and a sum follows
 *   shifts       the same two messages one after the other, and nothing else
 *   ping-pong    rank 1 answers rank 0
 *   collectives  one of each kind */
#include "work.h"
#include <mpi.h>

#define WORLD MPI_COMM_WORLD
/* So long that the ranks of an allreduce each combine a share. */
#define LONG 8192

static int rank, size;
static double out[LONG], in[LONG];

static void ring(int next, int previous) {
  MPI_Request requests[4];
  work(32 / size);
  MPI_Irecv(in, 100, MPI_DOUBLE, previous, 0, WORLD, &requests[0]);
  MPI_Irecv(in + 100, 100, MPI_DOUBLE, next, 1, WORLD, &requests[1]);
  MPI_Isend(out, 100, MPI_DOUBLE, next, 0, WORLD, &requests[2]);
  MPI_Isend(out, 100, MPI_DOUBLE, previous, 1, WORLD, &requests[3]);
  MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);
  MPI_Allreduce(out, in, 1, MPI_DOUBLE, MPI_SUM, WORLD);
}

static void shift(int to, int from) {
  MPI_Sendrecv(out, 100, MPI_DOUBLE, to, 0, in, 100, MPI_DOUBLE, from, 0, WORLD, MPI_STATUS_IGNORE);
}

static void ping_pong(void) {
  if (rank == 0)
    MPI_Send(out, 1, MPI_DOUBLE, 1, 0, WORLD);
  MPI_Recv(in, 1, MPI_DOUBLE, 1 - rank, 0, WORLD, MPI_STATUS_IGNORE);
  if (rank == 1)
    MPI_Send(out, 1, MPI_DOUBLE, 0, 0, WORLD);
}

static void collectives(void) {
  int counts[64], starts[64];
  for (int peer = 0; peer < size; peer++)
    counts[peer] = 1 + peer, starts[peer] = 64 * peer;
  MPI_Barrier(WORLD);
  MPI_Bcast(out, 10, MPI_DOUBLE, 1, WORLD);
  MPI_Gather(out, 20, MPI_DOUBLE, in, 20, MPI_DOUBLE, 0, WORLD);
  MPI_Scatter(out, 30, MPI_DOUBLE, in, 30, MPI_DOUBLE, 0, WORLD);
  MPI_Allgatherv(out, 1 + rank, MPI_DOUBLE, in, counts, starts, MPI_DOUBLE, WORLD);
  MPI_Alltoall(out, 40, MPI_DOUBLE, in, 40, MPI_DOUBLE, WORLD);
  MPI_Reduce(out, in, 50, MPI_DOUBLE, MPI_SUM, 2, WORLD);
  MPI_Allreduce(out, in, 60, MPI_DOUBLE, MPI_SUM, WORLD);
  MPI_Allreduce(out, in, LONG, MPI_DOUBLE, MPI_SUM, WORLD);
  MPI_Reduce_scatter_block(out, in, 70, MPI_DOUBLE, MPI_SUM, WORLD);
  MPI_Scan(out, in, 80, MPI_DOUBLE, MPI_SUM, WORLD);
  MPI_Allgather(out, 90, MPI_DOUBLE, in, 90, MPI_DOUBLE, WORLD);
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(WORLD, &rank);
  MPI_Comm_size(WORLD, &size);
  int next = (rank + 1) % size, previous = (rank + size - 1) % size;
  for (int step = 0; step < atoi(argv[2]); step++) {
    if (!strcmp(argv[1], "uneven"))
      work(4 * (rank + 1)), MPI_Barrier(WORLD);
    else if (!strcmp(argv[1], "ring"))
      ring(next, previous);
    else if (!strcmp(argv[1], "shifts"))
      shift(next, previous), shift(previous, next);
    else if (!strcmp(argv[1], "ping-pong"))
      ping_pong();
    else
      collectives();
  }
  return MPI_Finalize();
}
