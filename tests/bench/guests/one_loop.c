/* One long static loop. Another thread prints the time and the iterations done, every 10 ms. */
#include "timing.h"
#include <pthread.h>
#include <stdint.h>
#include <unistd.h>

static int done;

static void *watch(void *unused) {
    for (;; usleep(10000))
        printf("%d %f\n", __atomic_load_n(&done, __ATOMIC_SEQ_CST), nanoseconds());
}

int main(void) {
    pthread_t watcher;
    pthread_create(&watcher, NULL, watch, NULL);
    uint64_t sum = 0;
#pragma omp parallel for schedule(static) reduction(+ : sum)
    for (int index = 0; index < 1000000000; index++) {
        uint64_t value = index;
        for (int round = 0; round < 20000; round++)
            value = (value ^ value >> 29) * 0x9e3779b97f4a7c15;
        sum += value;
#pragma omp atomic
        done++;
    }
    return sum == 0;
}
