/* Threads wait in every way while one spins with no calls. No wake-up is lost, and a recursive
 * mutex stays its owner's. */
#include "check.h"
#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <time.h>

static pthread_mutex_t recursive, guard = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static pthread_barrier_t barrier;
static sem_t semaphore;
static volatile int released;

static void *in_mutex(void *unused) {
    CHECK(pthread_mutex_unlock(&recursive) == EPERM);
    CHECK(pthread_mutex_lock(&recursive) == 0 && released && pthread_mutex_unlock(&recursive) == 0);
    return NULL;
}

static void *in_condition(void *timed) {
    struct timespec deadline = {time(NULL) + 3600, 0};
    pthread_mutex_lock(&guard);
    while (!released)
        CHECK(!(timed ? pthread_cond_timedwait(&changed, &guard, &deadline) : pthread_cond_wait(&changed, &guard)));
    pthread_mutex_unlock(&guard);
    return NULL;
}

static void *in_barrier(void *unused) {
    pthread_barrier_wait(&barrier);
    CHECK(released);
    return NULL;
}

static void *in_semaphore(void *unused) {
    CHECK(sem_wait(&semaphore) == 0 && released);
    return NULL;
}

static void *spinning(void *unused) {
    volatile uint64_t rounds = 0;
    while (!released)
        rounds++;
    return NULL;
}

static void *in_join(void *unused) {
    pthread_t spinner;
    CHECK(pthread_create(&spinner, NULL, spinning, NULL) == 0 && pthread_join(spinner, NULL) == 0 && released);
    return NULL;
}

int main(void) {
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_settype(&attributes, PTHREAD_MUTEX_RECURSIVE);
    pthread_mutex_init(&recursive, &attributes);
    pthread_barrier_init(&barrier, NULL, 2);
    sem_init(&semaphore, 0, 0);
    void *(*bodies[])(void *) = {in_mutex, in_condition, in_condition, in_barrier, in_semaphore, in_join};
    for (int round = 0; round < 8; round++) {
        pthread_t threads[6];
        released = 0;
        CHECK(pthread_mutex_lock(&recursive) == 0 && pthread_mutex_lock(&recursive) == 0);
        for (intptr_t index = 0; index < 6; index++)
            CHECK(pthread_create(&threads[index], NULL, bodies[index], (void *)(index % 2)) == 0);
        work(2000000);
        pthread_mutex_lock(&guard);
        released = 1;
        pthread_cond_broadcast(&changed);
        pthread_mutex_unlock(&guard);
        CHECK(pthread_mutex_unlock(&recursive) == 0 && pthread_mutex_unlock(&recursive) == 0);
        pthread_barrier_wait(&barrier);
        sem_post(&semaphore);
        for (int index = 0; index < 6; index++)
            CHECK(pthread_join(threads[index], NULL) == 0);
    }
    int word = 0;
    CHECK(__builtin_wasm_memory_atomic_wait32(&word, 1, -1) == 1);
    CHECK(__builtin_wasm_memory_atomic_wait32(&word, 0, 5000000) == 2);
    CHECK(__builtin_wasm_memory_atomic_notify(&word, 1) == 0);
}
