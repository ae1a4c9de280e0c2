/* Round trips and a small allreduce between two ranks. The arguments are how often to repeat them,
 * and the large round trip. */
#include "timing.h"
#include <mpi.h>
#include <stdlib.h>
#include <string.h>

static int rank;
static char outgoing[1 << 20], incoming[1 << 20];

static void round_trip(int bytes) {
    if (rank == 0)
        MPI_Send(outgoing, bytes, MPI_BYTE, 1, 0, MPI_COMM_WORLD);
    MPI_Recv(incoming, bytes, MPI_BYTE, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (rank == 1)
        MPI_Send(outgoing, bytes, MPI_BYTE, 0, 0, MPI_COMM_WORLD);
}

static void allreduce(int bytes) {
    double own = rank, sum;
    MPI_Allreduce(&own, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
}

static void report(const char *name, void (*operation)(int), int bytes, int count) {
    double start = 0;
    for (int index = -count / 10; index < count; index++) {
        if (index == 0)
            start = nanoseconds();
        operation(bytes);
    }
    if (rank == 0)
        printf("%s %f\n", name, (nanoseconds() - start) / count);
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    memset(outgoing, 1, sizeof outgoing);
    int count = atoi(argv[1]);
    report("8 B round trip", round_trip, 8, count);
    report("1 MiB round trip", round_trip, 1 << 20, argc > 2 ? atoi(argv[2]) : 300);
    report("allreduce", allreduce, 8, count);
    return MPI_Finalize();
}
