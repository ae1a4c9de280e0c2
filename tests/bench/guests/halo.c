/* A ring of ranks, each of which exchanges 1 KiB with both neighbours and then computes a little. */
#include "timing.h"
#include <mpi.h>
#include <stdlib.h>

#define EDGE 128
#define CELLS 2048

static double cells[EDGE + CELLS + EDGE];

int main(int argc, char **argv) {
    int rank, size, count = atoi(argv[1]);
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    int left = (rank + size - 1) % size, right = (rank + 1) % size;
    double start = 0;
    for (int step = -count / 10; step < count; step++) {
        if (step == 0) {
            MPI_Barrier(MPI_COMM_WORLD);
            start = nanoseconds();
        }
        MPI_Request requests[4];
        MPI_Irecv(cells, EDGE, MPI_DOUBLE, left, 0, MPI_COMM_WORLD, &requests[0]);
        MPI_Irecv(cells + EDGE + CELLS, EDGE, MPI_DOUBLE, right, 1, MPI_COMM_WORLD, &requests[1]);
        MPI_Isend(cells + CELLS, EDGE, MPI_DOUBLE, right, 0, MPI_COMM_WORLD, &requests[2]);
        MPI_Isend(cells + EDGE, EDGE, MPI_DOUBLE, left, 1, MPI_COMM_WORLD, &requests[3]);
        MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);
        for (int i = EDGE; i < EDGE + CELLS; i++)
            cells[i] = 0.5 * (cells[i] + cells[i + EDGE]) + rank;
    }
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0)
        printf("step %f\n", (nanoseconds() - start) / count);
    return MPI_Finalize();
}
