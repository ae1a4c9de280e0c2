// threads: 2
// checkpoints: 10
// says: cannot be cancelled while it computes
/* A thread is cancelled wherever it waits, runs its cleanup handlers, and can put the request off. */
#include "check.h"
#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <unistd.h>

enum place { CONDITION, SEMAPHORE, SLEEP, PIPE, TEST, PUT_OFF, PLACES };

static pthread_mutex_t mutex;
static pthread_cond_t never = PTHREAD_COND_INITIALIZER;
static sem_t has_begun, empty, is_requested;
static int ends[2], cleaned, slept;

/* The mutex checks errors, so this shows that a cancelled wait has taken it again. */
static void clean_up(void *unused) { cleaned += !pthread_mutex_unlock(&mutex); }

static void *wait_for_ever(void *place) {
    char byte;
    pthread_mutex_lock(&mutex);
    pthread_cleanup_push(clean_up, NULL);
    pthread_setcancelstate((intptr_t)place == PUT_OFF ? PTHREAD_CANCEL_DISABLE : PTHREAD_CANCEL_ENABLE, NULL);
    sem_post(&has_begun);
    for (;;)
        switch ((intptr_t)place) {
        case CONDITION: pthread_cond_wait(&never, &mutex); break;
        case SEMAPHORE: sem_wait(&empty); break;
        case SLEEP: sleep(1000); break;
        case PIPE: CHECK(read(ends[0], &byte, 1) < 0); break;
        case TEST: pthread_testcancel(); break;
        case PUT_OFF:
            slept += !sem_wait(&is_requested) && !usleep(100);
            pthread_setcancelstate(PTHREAD_CANCEL_ENABLE, NULL);
        }
    pthread_cleanup_pop(0);
}

static void *compute_until(void *is_done) {
    pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, NULL);
    sem_post(&has_begun);
    while (!*(_Atomic int *)is_done)
        work(100);
    return NULL;
}

static void asynchronous_cancellation_is_refused(void) {
    pthread_t thread;
    _Atomic int is_done = 0;
    CHECK(!pthread_create(&thread, NULL, compute_until, &is_done) && !sem_wait(&has_begun));
    CHECK(pthread_cancel(thread) == ENOTSUP);
    is_done = 1;
    CHECK(!pthread_join(thread, NULL));
}

int main(void) {
    enum { ROUNDS = 6 };
    pthread_mutexattr_t kind;
    pthread_mutexattr_init(&kind);
    pthread_mutexattr_settype(&kind, PTHREAD_MUTEX_ERRORCHECK);
    CHECK(!pthread_mutex_init(&mutex, &kind) && !pipe(ends));
    CHECK(!sem_init(&has_begun, 0, 0) && !sem_init(&empty, 0, 0) && !sem_init(&is_requested, 0, 0));
    for (int round = 0; round < ROUNDS; round++)
        for (intptr_t place = 0; place < PLACES; place++) {
            pthread_t thread;
            void *result;
            CHECK(!pthread_create(&thread, NULL, wait_for_ever, (void *)place) && !sem_wait(&has_begun));
            work(round * round * 10000);
            CHECK(!pthread_cancel(thread) && (place != PUT_OFF || !sem_post(&is_requested)));
            CHECK(!pthread_join(thread, &result) && result == PTHREAD_CANCELED);
        }
    CHECK(cleaned == ROUNDS * PLACES && slept == ROUNDS);
    asynchronous_cancellation_is_refused();
}
