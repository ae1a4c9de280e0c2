// ranks: 3
// exit: 6
// says: MPI_Send failed: MPI_ERR_RANK: no such rank
#include "mpi_check.h"

static void one_errs(void) {
    work(5000000);
    if (rank == 2)
        MPI_Send(NULL, 0, MPI_INT, size, 0, WORLD);
}

RUN(1, one_errs)
