// ranks: 3
// trap: in MPI_Recv for a message from rank 2 with tag 7
#include "mpi_check.h"

static void all_wait(void) {
    work(5000000);
    MPI_Recv(NULL, 0, MPI_INT, next, 7, WORLD, MPI_STATUS_IGNORE);
}

RUN(1, all_wait)
