// ranks: 3
// exit: 42
#include "mpi_check.h"

static void one_gives_up(void) {
    work(5000000);
    if (rank == 2)
        MPI_Abort(WORLD, 42);
}

RUN(1, one_gives_up)
