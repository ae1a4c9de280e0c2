// Counts its ranks in each round, after a gate at which its world may be changed.
#include "gate.h"
#include <mpi.h>

static void adapt(int *round) {
  MPI_Comm others, world;
  int staying, leaving, joining;
  MPI_Comm_adapt_begin(&others, &world, &staying, &leaving, &joining);
  if (world != MPI_COMM_NULL) MPI_Bcast(round, 1, MPI_INT, 0, world);
  MPI_Comm_adapt_commit();
}

int main(int argc, char **argv) {
  int status, round = 1;
  MPI_Init_adapt(&argc, &argv, &status);
  if (status == MPI_ADAPT_STATUS_JOINING) adapt(&round);
  for (;;) {
    int rank, one = 1, count, pending;
    MPI_Info info;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Allreduce(&one, &count, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    if (rank == 0) printf("%d ranks\n", count);
    if (round == 4) break;
    if (rank == 0) gate(round);
    round++;
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Probe_adapt(&pending, &status, &info);
    if (pending == MPI_ADAPT_TRUE) adapt(&round);
  }
  MPI_Finalize();
}
