/* Fills as many MiB and makes as many files as its two arguments say, and has every thread and rank
 * meet. Then it prints a line every millisecond, for ever. */
#include <mpi.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static void fill(uint64_t *words, size_t count) {
    static uint64_t state = 1;
    while (count--) {
        state ^= state << 13, state ^= state >> 7, state ^= state << 17;
        *words++ = state;
    }
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    int rank, threads = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int left = atoi(argv[1]); left > 0; left--) {
        uint64_t *volatile block = malloc(1 << 20);
        fill(block, (1 << 20) / sizeof *block);
    }
    for (int left = atoi(argv[2]); left > 0; left--) {
        char name[16];
        uint64_t words[512];
        snprintf(name, sizeof name, "%d", left);
        fill(words, 512);
        FILE *file = fopen(name, "w");
        if (!file || !fwrite(words, sizeof words, 1, file) || fclose(file))
            return 1;
    }
#pragma omp parallel reduction(+ : threads)
    threads++;
    MPI_Allreduce(MPI_IN_PLACE, &threads, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    for (; rank == 0; usleep(1000)) {
        printf("%d\n", threads);
        fflush(stdout);
    }
    return MPI_Barrier(MPI_COMM_WORLD);
}
