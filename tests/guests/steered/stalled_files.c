// ranks: 2
/* The rank that its argument names makes a folder, and appends to a file that rank 1 has cached.
 * Another thread of that rank prints lines until it is done. */
#include "../check.h"
#include <fcntl.h>
#include <mpi.h>
#include <pthread.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static _Atomic int is_done;

static void *tick(void *unused) {
    while (!is_done) {
        puts("tick");
        usleep(1000);
    }
    return NULL;
}

int main(int argc, char **argv) {
    int rank;
    char text[32] = "";
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank == 1) {
        CHECK(close(creat("log", 0666)) == 0);
        CHECK(read(open("log", O_RDONLY), text, 1) == 0);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == atoi(argv[1])) {
        pthread_t ticker;
        CHECK(pthread_create(&ticker, NULL, tick, NULL) == 0);
        CHECK(mkdir("made once", 0777) == 0);
        CHECK(write(open("log", O_WRONLY | O_APPEND), "only once", 9) == 9);
        is_done = 1;
        CHECK(pthread_join(ticker, NULL) == 0);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    CHECK(read(open("log", O_RDONLY), text, sizeof text) == 9 && !strcmp(text, "only once"));
    return MPI_Finalize();
}
