// threads: 2
// checkpoints: 10
/* Mutexes that inherit priorities exclude, and a robust one tells of an owner that has died. */
#include "check.h"
#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <time.h>

enum { THREADS = 4, ROUNDS = 1000 };
static pthread_mutex_t mutex;
static sem_t is_held;
static int counter;

static void make_mutex(int protocol, int robustness) {
    pthread_mutexattr_t kind;
    int read_back;
    CHECK(!pthread_mutexattr_init(&kind) && !pthread_mutexattr_setrobust(&kind, robustness));
    CHECK(!pthread_mutexattr_setprotocol(&kind, protocol));
    CHECK(!pthread_mutexattr_getprotocol(&kind, &read_back) && read_back == protocol);
    CHECK(!pthread_mutex_init(&mutex, &kind));
}

static void *count(void *unused) {
    for (int round = 0; round < ROUNDS; round++) {
        CHECK(!pthread_mutex_lock(&mutex));
        slowly_increment(&counter);
        CHECK(!pthread_mutex_unlock(&mutex));
    }
    return NULL;
}

static void *time_out(void *unused) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    CHECK(pthread_mutex_trylock(&mutex) == EBUSY && pthread_mutex_timedlock(&mutex, &now) == ETIMEDOUT);
    return NULL;
}

static void excludes(void) {
    pthread_t threads[THREADS];
    counter = 0;
    CHECK(!pthread_mutex_lock(&mutex) && !pthread_create(threads, NULL, time_out, NULL));
    CHECK(!pthread_join(threads[0], NULL) && !pthread_mutex_unlock(&mutex));
    for (int index = 0; index < THREADS; index++)
        CHECK(!pthread_create(&threads[index], NULL, count, NULL));
    for (int index = 0; index < THREADS; index++)
        CHECK(!pthread_join(threads[index], NULL));
    CHECK(counter == THREADS * ROUNDS);
}

static void *die_holding(void *unused) {
    CHECK(!pthread_mutex_lock(&mutex) && !sem_post(&is_held));
    work(300000);
    return NULL;
}

static void outlives_its_owner(void) {
    for (int is_mended = 1; is_mended >= 0; is_mended--) {
        pthread_t owner;
        CHECK(!pthread_create(&owner, NULL, die_holding, NULL) && !sem_wait(&is_held));
        CHECK(pthread_mutex_lock(&mutex) == EOWNERDEAD);
        CHECK(!is_mended || !pthread_mutex_consistent(&mutex));
        CHECK(!pthread_mutex_unlock(&mutex) && !pthread_join(owner, NULL));
    }
    CHECK(pthread_mutex_lock(&mutex) == ENOTRECOVERABLE);
}

int main(void) {
    sem_init(&is_held, 0, 0);
    make_mutex(PTHREAD_PRIO_INHERIT, PTHREAD_MUTEX_STALLED);
    excludes();
    for (int protocol = PTHREAD_PRIO_NONE; protocol <= PTHREAD_PRIO_INHERIT; protocol++) {
        make_mutex(protocol, PTHREAD_MUTEX_ROBUST);
        excludes();
        outlives_its_owner();
    }
}
