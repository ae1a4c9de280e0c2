/* The rank that the argument names writes in several ways. Each time ends when the file is closed. */
#include "timing.h"
#include <fcntl.h>
#include <mpi.h>
#include <stdlib.h>
#include <unistd.h>

enum { SMALL = 64, LARGE = 4 << 20 };
enum way { IN_A_ROW, SCATTERED, APPENDED, WITH_MESSAGES };

static char bytes[LARGE];
static int rank, writer;

static void measure(const char *name, enum way way, int size, int count) {
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank != writer) {
        for (int index = 0; way == WITH_MESSAGES && index < count; index++)
            MPI_Recv(NULL, 0, MPI_BYTE, writer, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        return;
    }
    int file = open("file", O_WRONLY | O_CREAT | (way == APPENDED ? O_APPEND : 0), 0666);
    double start = nanoseconds();
    for (long index = 0; index < count; index++) {
        if ((way == SCATTERED ? pwrite(file, bytes, size, index * 7919 % count * 2 * size) : write(file, bytes, size))
            != size)
            abort();
        if (way == WITH_MESSAGES)
            MPI_Send(NULL, 0, MPI_BYTE, 1 - writer, 0, MPI_COMM_WORLD);
    }
    close(file);
    printf("%s %f\n", name, (nanoseconds() - start) / count);
    unlink("file");
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    writer = atoi(argv[1]);
    measure("64 B in a row", IN_A_ROW, SMALL, 100000);
    measure("64 B scattered", SCATTERED, SMALL, 100000);
    measure("64 B appended", APPENDED, SMALL, 100000);
    measure("64 B and a send", WITH_MESSAGES, SMALL, 10000);
    measure("4 MiB in a row", IN_A_ROW, LARGE, 64);
    return MPI_Finalize();
}
