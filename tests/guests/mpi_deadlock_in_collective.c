// ranks: 2
// trap: in MPI_Allreduce for rank 1 to take part in a collective
#include "mpi_check.h"

static void disagree(void) {
    work(5000000);
    if (rank == 0)
        MPI_Allreduce(MPI_IN_PLACE, &next, 1, MPI_INT, MPI_SUM, WORLD);
    else
        MPI_Ssend(&next, 1, MPI_INT, 0, 0, WORLD);
}

RUN(1, disagree)
