// ranks: 3
// threads: 3
// checkpoints: 12
/* Two ranks grow past 4 GiB while their threads compute, sleep and exchange messages. Rank 0 stays small. */
#include "mpi_check.h"
#include <omp.h>
#include <pthread.h>
#include <semaphore.h>
#include <unistd.h>

enum { BLOCKS = 9, ROUNDS = 40 };
static const size_t GIB = 1 << 30;
static int *blocks[BLOCKS];
static sem_t grown;

static void *sleep_through_growth(void *unused) {
    CHECK(sem_wait(&grown) == 0);
    return (void *)(long)blocks[BLOCKS - 1][0];
}

/* Blocks that lie 4 GiB apart would overwrite each other if an address were cut short. */
static void grow(size_t bytes) {
    for (int block = 0; block < BLOCKS; block++) {
        work(300000);
        CHECK(blocks[block] = malloc(bytes));
        for (size_t at = 0; at < bytes / sizeof(int); at += GIB / 16)
            blocks[block][at] = 100 + block;
    }
}

static void exchange(int *out, int *in, int round) {
    for (int at = 0; at < LARGE; at++)
        out[at] = rank + round + at;
    MPI_Sendrecv(out, LARGE, MPI_INT, next, 0, in, LARGE, MPI_INT, previous, 0, WORLD, MPI_STATUS_IGNORE);
    for (int at = 0; at < LARGE; at++)
        CHECK(in[at] == previous + round + at);
}

static void *post(void *semaphore) { return (void *)(long)sem_post(semaphore); }

int main(void) {
    int provided;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &provided);
    locate();
    size_t bytes = rank == 0 ? 1 << 20 : GIB;
    pthread_t thread;
    sem_init(&grown, 0, 0);
    CHECK(pthread_create(&thread, NULL, sleep_through_growth, NULL) == 0);

    static int out[LARGE], in[LARGE];
#pragma omp parallel
    if (omp_get_thread_num() == 0) {
        for (int round = 0; round < ROUNDS; round++)
            exchange(out, in, round);
    } else if (omp_get_thread_num() == 1) {
        grow(bytes);
    } else {
        /* It follows the pointers that the other thread makes, with no call into the host. */
        for (int block = 0; block < BLOCKS; block++) {
            volatile int *seen;
            while (!(seen = __atomic_load_n(&blocks[block], __ATOMIC_ACQUIRE)) || *seen != 100 + block) {}
        }
    }
    for (int block = 0; block < BLOCKS; block++)
        for (size_t at = 0; at < bytes / sizeof(int); at += GIB / 16)
            CHECK(blocks[block][at] == 100 + block);
    void *result;
    CHECK(sem_post(&grown) == 0 && pthread_join(thread, &result) == 0 && (long)result == 99 + BLOCKS);

    /* Messages, futexes, a thread's stack and files all reach the new addresses. */
    int *high = blocks[BLOCKS - 1];
    CHECK(rank == 0 || (uintptr_t)high > 4 * GIB);
    exchange(high, high + LARGE, ROUNDS);
    sem_t *semaphore = (sem_t *)(high + 2 * LARGE);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    CHECK(pthread_attr_setstack(&attributes, (char *)high + (1 << 19), 1 << 18) == 0);
    sem_init(semaphore, 0, 0);
    CHECK(pthread_create(&thread, &attributes, post, semaphore) == 0);
    CHECK(sem_wait(semaphore) == 0 && pthread_join(thread, NULL) == 0);
    int length = sprintf((char *)high, "rank %d is whole\n", rank);
    CHECK(write(1, high, length) == length);

    for (volatile size_t absurd = (size_t)1 << 46; absurd; absurd <<= 1) {
        void *volatile refused = malloc(absurd);
        CHECK(!refused);
    }
    MPI_Finalize();
}
