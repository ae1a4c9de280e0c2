// ranks: 2
/* Rank 1 exits without closing a file that has no name, while rank 0 goes on. */
#include "../check.h"
#include <mpi.h>
#include <unistd.h>

int main(void) {
    int rank;
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Finalize();
    while (rank == 0)
        sleep(1);
    CHECK(tmpfile());
}
