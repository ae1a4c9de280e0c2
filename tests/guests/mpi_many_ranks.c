// ranks: 256
// threads: 2
// checkpoints: 2
#include "mpi_check.h"

static void everyone_meets(void) {
    int *out = pattern(size, rank), *in = pattern(size, 0), sum;
    MPI_Comm third;
    MPI_Alltoall(out, 1, MPI_INT, in, 1, MPI_INT, WORLD);
    for (int peer = 0; peer < size; peer++)
        CHECK(in[peer] == 1000 * peer + rank);
    MPI_Comm_split(WORLD, rank % 3, rank, &third);
    MPI_Allreduce(&(int){1}, &sum, 1, MPI_INT, MPI_SUM, third);
    CHECK(sum == (size + 2 - rank % 3) / 3);
}

RUN(1, everyone_meets)
