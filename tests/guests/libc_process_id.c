// ranks: 4
// checkpoints: 5
/* Each rank has its own process id and temporary names, and keeps the id wherever it goes. */
#include <mpi.h>
#include <string.h>
#include <unistd.h>

#include "check.h"

enum { RANKS = 4 };

struct identity {
    pid_t process;
    char temporary[12];
};

int main(int argc, char **argv) {
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    struct identity own = {getpid(), "part.XXXXXX"}, all[RANKS];
    CHECK(own.process > getppid() && own.process < 1 << 22);
    /* One after the other, so that no rank finds the name of another in use. */
    for (int turn = 0; turn < RANKS; turn++) {
        CHECK(turn != rank || (mkstemp(own.temporary) >= 0 && unlink(own.temporary) == 0));
        work(1000000);
        MPI_Barrier(MPI_COMM_WORLD);
        CHECK(getpid() == own.process);
    }
    MPI_Allgather(&own, sizeof own, MPI_BYTE, all, sizeof own, MPI_BYTE, MPI_COMM_WORLD);
    for (int other = 0; other < rank; other++)
        CHECK(all[other].process != own.process && strcmp(all[other].temporary, own.temporary) != 0);
    return MPI_Finalize();
}
