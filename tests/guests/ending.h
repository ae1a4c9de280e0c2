/* Starts threads that spin, wait and sleep for ever, for guests in which another ends the job. */
#include "check.h"
#include <pthread.h>
#include <semaphore.h>
#include <unistd.h>

static void *spin_for_ever(void *unused) {
    for (;;)
        work(1000);
}

static void *wait_for_ever(void *unused) {
    sem_t never;
    sem_init(&never, 0, 0);
    return (void *)sem_wait(&never);
}

static void *sleep_for_an_hour(void *unused) { return (void *)sleep(3600); }

static void start(void *(*body)(void *)) {
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, body, NULL) == 0);
}

static void start_bystanders(void) {
    start(spin_for_ever);
    start(wait_for_ever);
    start(sleep_for_an_hour);
    work(10000000);
}
