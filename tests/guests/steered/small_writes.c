// ranks: 2
/* Rank 1 writes a little to three files in three ways, and then says so in a message. Rank 0 checks each time. */
#include "../check.h"
#include <fcntl.h>
#include <mpi.h>
#include <sys/stat.h>
#include <unistd.h>

enum { ROUNDS = 2000 };

static void write_all(void) {
    FILE *text = fopen("text", "w");
    int scattered = open("scattered", O_WRONLY | O_CREAT, 0666), log = open("log", O_WRONLY | O_CREAT | O_APPEND, 0666);
    for (int round = 0; round < ROUNDS; round++) {
        CHECK(fprintf(text, "%7d\n", round) == 8 && fflush(text) == 0);
        CHECK(pwrite(scattered, &round, sizeof round, 100 * round) == sizeof round);
        CHECK(write(log, &round, sizeof round) == sizeof round);
        MPI_Send(&round, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
    }
    puts("written");
    CHECK(fclose(text) == 0 && close(scattered) == 0 && close(log) == 0);
}

static off_t size_of(const char *name) {
    struct stat status;
    CHECK(stat(name, &status) == 0);
    return status.st_size;
}

int main(void) {
    int rank;
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank == 1)
        write_all();
    for (int round = 0; rank == 0 && round < ROUNDS - 1;) {
        MPI_Recv(&round, 1, MPI_INT, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        CHECK(size_of("log") > 4 * round && size_of("scattered") > 100 * round && size_of("text") > 8 * round);
    }
    return MPI_Finalize();
}
