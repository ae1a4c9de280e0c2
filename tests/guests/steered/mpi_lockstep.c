// ranks: 4
/* Never ends. Each round goes through split communicators, and rank 0 prints what came of it. */
#include "../mpi_check.h"

int main(void) {
    MPI_Init(NULL, NULL);
    locate();
    MPI_Comm row, column;
    MPI_Comm_split(WORLD, rank / 2, -rank, &row);
    MPI_Comm_split(WORLD, rank % 2, rank, &column);
    for (double value = rank + 0.1, total;;) {
        int *message = pattern(LARGE, rank);
        MPI_Sendrecv_replace(message, LARGE, MPI_INT, rank % 2, 0, MPI_ANY_SOURCE, 0, row, MPI_STATUS_IGNORE);
        CHECK(is_pattern(message, LARGE, rank ^ 1));
        free(message);
        MPI_Scan(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, MPI_SUM, column);
        MPI_Allreduce(&value, &total, 1, MPI_DOUBLE, MPI_SUM, WORLD);
        value = value / total + 1 / (value + 3) + total - (int)total;
        if (rank == 0)
            printf("%a\n", total);
    }
}
