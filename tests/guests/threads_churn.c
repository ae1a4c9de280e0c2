// checkpoints: 1000
/* Each body runs once, also if its thread was spawned and had not started at a checkpoint. */
#include "check.h"
#include <pthread.h>

enum { BATCH = 3, THREADS = 3000 };
static int runs[THREADS];

static void *body(void *counter) {
    work(20000);
    slowly_increment(counter);
    return counter;
}

int main(void) {
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 1 << 16);
    for (int first = 0; first < THREADS; first += BATCH) {
        pthread_t threads[BATCH];
        void *result;
        for (int index = 0; index < BATCH; index++)
            CHECK(pthread_create(&threads[index], &small, body, &runs[first + index]) == 0);
        for (int index = 0; index < BATCH; index++)
            CHECK(pthread_join(threads[index], &result) == 0 && result == &runs[first + index]);
    }
    for (int index = 0; index < THREADS; index++)
        CHECK(runs[index] == 1);
}
