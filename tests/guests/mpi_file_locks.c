// ranks: 4
/* Locks hold between ranks, wherever those run, and end with their descriptor or their rank. */
#include "files_check.h"
#include <mpi.h>
#include <sys/file.h>

enum { ROUNDS = 10 };

static int rank, size;

static void meet(void) {
    work(50000);
    MPI_Barrier(MPI_COMM_WORLD);
}

static int lock(int file, int command, short type, off_t start, off_t length) {
    return fcntl(file, command, &(struct flock){.l_type = type, .l_start = start, .l_len = length});
}

/* The lock that keeps this rank from writing to a byte. */
static struct flock obstacle(int file, off_t at) {
    struct flock found = {.l_type = F_WRLCK, .l_start = at, .l_len = 1};
    CHECK(fcntl(file, F_GETLK, &found) == 0);
    return found;
}

static int is_lock(struct flock found, short type, off_t start, off_t length) {
    return found.l_type == type && found.l_start == start && found.l_len == length;
}

static int take(int file, int way, int is_taken) {
    switch (way) {
    case 0: return lock(file, F_SETLKW, is_taken ? F_WRLCK : F_UNLCK, 0, 0);
    case 1: return lock(file, F_OFD_SETLKW, is_taken ? F_WRLCK : F_UNLCK, 0, 0);
    case 2: return flock(file, is_taken ? LOCK_EX : LOCK_UN);
    default: return lockf(file, is_taken ? F_LOCK : F_ULOCK, 0);
    }
}

/* Without exclusion, increments are lost. */
static void counters(void) {
    int file = open("counters", O_RDWR | O_CREAT, 0666), count;
    for (int way = 0; way < 4; way++) {
        for (int round = 0; round < ROUNDS; round++) {
            count = 0;
            STEP(take(file, way, 1) == 0 && pread(file, &count, sizeof count, way * sizeof count) >= 0);
            count++;
            STEP(pwrite(file, &count, sizeof count, way * sizeof count) == sizeof count && take(file, way, 0) == 0);
        }
        meet();
        CHECK(pread(file, &count, sizeof count, way * sizeof count) == sizeof count && count == size * ROUNDS);
    }
}

static void ranges(void) {
    int file = open("ranges", O_RDWR | O_CREAT, 0666);
    if (rank == 1) {
        STEP(ftruncate(file, 200) == 0 && lock(file, F_SETLK, F_WRLCK, 0, 50) == 0 && lock(file, F_SETLK, F_WRLCK, 100, -50) == 0);
        STEP(lock(file, F_SETLK, F_UNLCK, 10, 10) == 0 && lock(file, F_SETLK, F_RDLCK, 90, 10) == 0);
        STEP(fcntl(file, F_SETLK, &(struct flock){.l_type = F_WRLCK, .l_whence = SEEK_END}) == 0);
        STEP(obstacle(file, 0).l_type == F_UNLCK);
        FAILS(lock(file, F_OFD_SETLK, F_WRLCK, 0, 1), EAGAIN);
        FAILS(lock(file, F_SETLK, F_WRLCK, 5, -6), EINVAL);
    }
    meet();
    if (rank != 1) {
        STEP(is_lock(obstacle(file, 5), F_WRLCK, 0, 10) && obstacle(file, 15).l_type == F_UNLCK);
        STEP(is_lock(obstacle(file, 60), F_WRLCK, 20, 70) && is_lock(obstacle(file, 1L << 40), F_WRLCK, 200, 0));
        STEP(lock(file, F_SETLK, F_RDLCK, 90, 20) == 0 && flock(file, LOCK_SH | LOCK_NB) == 0);
        FAILS(lock(file, F_SETLK, F_RDLCK, 89, 2), EAGAIN);
        STEP(lock(file, F_SETLK, F_UNLCK, 0, 0) == 0);
    }
    meet();
    /* Closing any descriptor of the file ends a rank's ranges, but `flock` lasts as long as its own does. */
    if (rank == 1)
        STEP(close(dup(file)) == 0);
    else
        STEP(close(dup(file)) == 0 && close(open("ranges", O_RDONLY)) == 0);
    meet();
    STEP(obstacle(file, 5).l_type == F_UNLCK);
    if (rank == 1)
        FAILS(flock(file, LOCK_EX | LOCK_NB), EWOULDBLOCK);
    meet();
    STEP(rank == 1 ? flock(file, LOCK_EX) == 0 : close(file) == 0);
    FAILS(lock(open("ranges", O_RDONLY), F_SETLK, F_WRLCK, 0, 0), EBADF);
}

/* Each rank wants its neighbour's byte. Whoever closes the circle is told, and gives way. */
static void deadlock(void) {
    int file = open("circle", O_RDWR | O_CREAT, 0666), told;
    STEP(lock(file, F_SETLK, F_WRLCK, rank, 1) == 0);
    meet();
    int is_told = lock(file, F_SETLKW, F_WRLCK, (rank + 1) % size, 1) == -1;
    STEP((!is_told || errno == EDEADLK) && close(file) == 0);
    MPI_Allreduce(&is_told, &told, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    CHECK(told >= 1 && told < size);
}

int main(void) {
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    counters();
    ranges();
    deadlock();

    /* The ranks end in turn, and none unlocks. */
    int file = open("last", O_RDWR | O_CREAT, 0666);
    MPI_Finalize();
    STEP(lock(file, F_SETLKW, F_WRLCK, 0, 0) == 0 && flock(file, LOCK_EX) == 0);
    work(1000000);
}
