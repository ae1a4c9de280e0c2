/* Counts rounds with any number of ranks, until a file named `stop` appears. While there is one
 * named `busy`, it does not look for changes. */
#include <assert.h>
#include <mpi.h>
#include <stdio.h>
#include <unistd.h>

/* The sum of all ranks' shares is the number of rounds, unless a share is lost or counted twice. */
static long share, rounds;

static void adapt(int status) {
  MPI_Comm between, next;
  int staying, leaving, joining;
  MPI_Comm_adapt_begin(&between, &next, &staying, &leaving, &joining);
  if (status != MPI_ADAPT_STATUS_JOINING) {
    long total = 0;
    MPI_Reduce(&share, &total, 1, MPI_LONG, MPI_SUM, 0, MPI_COMM_WORLD);
    share = total;
  }
  if (next != MPI_COMM_NULL)
    MPI_Bcast(&rounds, 1, MPI_LONG, 0, next);
  MPI_Comm_adapt_commit();
}

int main(int argc, char **argv) {
  int status, rank, size;
  MPI_Init_adapt(&argc, &argv, &status);
  if (status == MPI_ADAPT_STATUS_JOINING)
    adapt(status);
  for (;;) {
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    share += ++rounds % size == rank;
    long total;
    MPI_Allreduce(&share, &total, 1, MPI_LONG, MPI_SUM, MPI_COMM_WORLD);
    assert(total == rounds);
    printf("round %ld: rank %d of %d\n", rounds, rank, size);
    usleep(10000);

    int told[] = {access("stop", F_OK) == 0, access("busy", F_OK) == 0}, pending = 0;
    MPI_Bcast(told, 2, MPI_INT, 0, MPI_COMM_WORLD);
    if (told[0])
      break;
    MPI_Info info;
    if (!told[1])
      MPI_Probe_adapt(&pending, &status, &info);
    if (pending == MPI_ADAPT_TRUE)
      adapt(status);
  }
  MPI_Finalize();
}
