// checkpoints: 1
/* At the limit on threads, pthread_create fails and the program goes on. */
#include "check.h"
#include <errno.h>
#include <pthread.h>
#include <semaphore.h>

static sem_t gate;
static pthread_t threads[5000];

static void *wait_at_gate(void *unused) { return (void *)(intptr_t)sem_wait(&gate); }

int main(void) {
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 1 << 14);
    sem_init(&gate, 0, 0);
    int made = 0, error;
    while (made < 5000 && !(error = pthread_create(&threads[made], &small, wait_at_gate, NULL)))
        made++;
    CHECK(made == 4095 && error == EAGAIN);
    for (int index = 0; index < made; index++)
        sem_post(&gate);
    for (int index = 0; index < made; index++)
        CHECK(pthread_join(threads[index], NULL) == 0);
}
