// threads: 2
// memory: 256
// checkpoints: 10
/* C11's threads have their own data and results, and detached ones leave no stack behind. */
#include "check.h"
#include <threads.h>

/* Their stacks together are far more than the memory. */
enum { DETACHED = 200 };

static thread_local _Alignas(256) int own = 7;
static tss_t key;
static mtx_t mutex;
static cnd_t changed;
static int destroyed;

static void destroy(void *value) {
    mtx_lock(&mutex);
    destroyed += *(int *)value;
    cnd_broadcast(&changed);
    mtx_unlock(&mutex);
}

static int run(void *leaves_early) {
    int *volatile address = &own;
    CHECK(own == 7 && (uintptr_t)address % 256 == 0 && !tss_get(key));
    own = 1;
    tss_set(key, &own);
    if (leaves_early)
        thrd_exit(-5);
    return -6;
}

int main(void) {
    thrd_t thread;
    int result;
    own = 100;
    CHECK(!tss_create(&key, destroy) && !mtx_init(&mutex, mtx_plain) && !cnd_init(&changed));
    CHECK(!thrd_create(&thread, run, "") && !thrd_join(thread, &result) && result == -5);
    CHECK(!thrd_create(&thread, run, NULL) && !thrd_join(thread, &result) && result == -6);
    for (int count = 3; count < 3 + DETACHED; count++) {
        CHECK(!thrd_create(&thread, run, count % 2 ? "" : NULL) && !thrd_detach(thread));
        mtx_lock(&mutex);
        while (destroyed < count)
            cnd_wait(&changed, &mutex);
        mtx_unlock(&mutex);
        thrd_yield();
    }
    CHECK(own == 100);
}
