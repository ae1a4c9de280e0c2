// checkpoints: 3
/* The main thread waits for the locks of other threads, and they wait for its own. */
#define _GNU_SOURCE
#include <errno.h>
#include <pthread.h>
#include <sched.h>

#include "check.h"

static _Atomic int is_writing, may_go_on;
static pthread_mutex_t mutex;

static ssize_t write_slowly(void *cookie, const char *bytes, size_t length) {
    for (is_writing = 1; !may_go_on;)
        sched_yield();
    return length;
}

static void *other(void *stream) {
    CHECK(pthread_mutex_trylock(&mutex) == EBUSY);
    CHECK(putc('x', stream) == 'x');
    return NULL;
}

int main(void) {
    pthread_t thread;
    pthread_mutexattr_t recursive;
    pthread_mutexattr_init(&recursive);
    pthread_mutexattr_settype(&recursive, PTHREAD_MUTEX_RECURSIVE);
    CHECK(pthread_mutex_init(&mutex, &recursive) == 0 && pthread_mutex_lock(&mutex) == 0);
    FILE *stream = fopencookie(NULL, "w", (cookie_io_functions_t){.write = write_slowly});
    setvbuf(stream, NULL, _IONBF, 0);
    CHECK(pthread_create(&thread, NULL, other, stream) == 0);
    while (!is_writing)
        sched_yield();
    work(2000000);
    CHECK(ftrylockfile(stream) != 0);
    may_go_on = 1;
    CHECK(pthread_join(thread, NULL) == 0 && pthread_mutex_unlock(&mutex) == 0);
}
