// ranks: 3
// checkpoints: 100
/* Its threads do nothing but change files, so most checkpoints find requests on their way to the
 * home. Each change would fail or show if it were lost, or made twice. */
#include "check.h"
#include <fcntl.h>
#include <mpi.h>
#include <pthread.h>
#include <sys/stat.h>
#include <unistd.h>

enum { RANKS = 3, THREADS = 2, ROUNDS = 150 };

struct record {
    int writer, round;
};

/* All ranks append to the log. The threads of one rank share the offset of its own file. */
static int rank, log_file, own_file, reads[THREADS][ROUNDS];

static void *change_files(void *thread) {
    int writer = rank * THREADS + (int)(intptr_t)thread;
    char first[16], second[16];
    sprintf(first, "first-%d", writer);
    sprintf(second, "second-%d", writer);
    for (int round = 0; round < ROUNDS; round++) {
        struct record record = {writer, round};
        CHECK(write(log_file, &record, sizeof record) == sizeof record);
        CHECK(write(own_file, &record, sizeof record) == sizeof record);
        int created = open(first, O_WRONLY | O_CREAT | O_EXCL, 0666), kept = open(first, O_RDONLY);
        CHECK(created >= 0 && kept >= 0 && write(created, "x", 1) == 1);
        CHECK(rename(first, second) == 0 && unlink(second) == 0 && close(created) == 0);
        /* A second close would have taken the file from this descriptor too. */
        CHECK(lseek(kept, 0, SEEK_END) == 1 && close(kept) == 0);
        CHECK(mkdir(second, 0777) == 0 && rmdir(second) == 0);
    }
    return NULL;
}

static void *read_records(void *unused) {
    for (struct record record; read(own_file, &record, sizeof record) == sizeof record;)
        __atomic_fetch_add(&reads[record.writer % THREADS][record.round], 1, __ATOMIC_RELAXED);
    return NULL;
}

static void in_all_threads(void *(*body)(void *)) {
    pthread_t other;
    CHECK(pthread_create(&other, NULL, body, (void *)1) == 0);
    body(0);
    CHECK(pthread_join(other, NULL) == 0);
}

int main(void) {
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    char own[] = {'0' + rank, 0};
    log_file = open("log", O_RDWR | O_CREAT | O_APPEND, 0666);
    own_file = open(own, O_RDWR | O_CREAT, 0666);
    in_all_threads(change_files);
    CHECK(lseek(own_file, 0, SEEK_SET) == 0);
    in_all_threads(read_records);
    for (int round = 0; round < ROUNDS; round++)
        CHECK(reads[0][round] == 1 && reads[1][round] == 1);

    MPI_Barrier(MPI_COMM_WORLD);
    static struct record all[RANKS * THREADS * ROUNDS + 1];
    int next[RANKS * THREADS] = {0};
    CHECK(pread(log_file, all, sizeof all, 0) == sizeof all - sizeof *all);
    for (int index = 0; index < RANKS * THREADS * ROUNDS; index++)
        CHECK(all[index].round == next[all[index].writer]++);
    return MPI_Finalize();
}
