/* Tasks with every clause, and the ways to wait for them. */
#include "check.h"
#include <omp.h>
#include <pthread.h>
#include <string.h>

#define FIBONACCI(name, ...)                                \
    static int name(int n) {                                \
        int a, b;                                           \
        if (n < 2)                                          \
            return n;                                       \
        PRAGMA(omp task shared(a) __VA_ARGS__)              \
        a = name(n - 1);                                    \
        PRAGMA(omp task shared(b) __VA_ARGS__) {            \
            int half;                                       \
            PRAGMA(omp task shared(half) __VA_ARGS__)       \
            half = name(n - 2);                             \
            PRAGMA(omp taskyield)                           \
            PRAGMA(omp taskwait)                            \
            b = half;                                       \
        }                                                   \
        PRAGMA(omp taskwait)                                \
        return a + b;                                       \
    }
FIBONACCI(tied, priority(n))
FIBONACCI(untied, untied)
FIBONACCI(undeferred, untied if (n > 8))
FIBONACCI(included, final(n < 9) mergeable)

static void count_leaves(int depth, int *leaves) {
    if (depth == 0) {
        work(300);
#pragma omp atomic
        ++*leaves;
    }
    for (int child = 0; depth > 0 && child < 3; child++) {
#pragma omp task
        count_leaves(depth - 1, leaves);
    }
}

static void groups_and_barriers_wait_for_descendants(void) {
    int in_group = 0, before_barrier = 0, before_end = 0;
#pragma omp parallel
    {
#pragma omp single nowait
        {
#pragma omp taskgroup
            count_leaves(4, &in_group);
            CHECK(in_group == 81);
        }
        count_leaves(3, &before_barrier);
#pragma omp barrier
        CHECK(before_barrier == 4 * 27);
#pragma omp master
        for (int task = 0; task < 600; task++) {
#pragma omp task
            count_leaves(0, &before_end);
        }
    }
    CHECK(before_end == 600);
}

static void final_tasks_and_large_data(void) {
    char text[1000];
    int done = 0;
    memset(text, 'x', sizeof text);
#pragma omp task final(1) firstprivate(text) shared(done)
    {
        int included = 0;
#pragma omp task shared(included)
        included = omp_in_final() && omp_in_explicit_task();
        done = included && text[999] == 'x';
    }
    memset(text, 0, sizeof text);
#pragma omp taskwait
    CHECK(done && !omp_in_final());
}

/* Each waits until the other has begun, so one of them must be stolen. */
static void idle_threads_steal(void) {
    int begun = 0;
    for (int task = 0; task < 2; task++) {
#pragma omp task shared(begun)
        {
            __atomic_add_fetch(&begun, 1, __ATOMIC_SEQ_CST);
            while (__atomic_load_n(&begun, __ATOMIC_SEQ_CST) < 2) {}
        }
    }
#pragma omp taskwait
}

static volatile int fulfilled;

static void *fulfil_later(void *event) {
    work(20000);
    fulfilled = 1;
    omp_fulfill_event((omp_event_handle_t)event);
    return NULL;
}

static void a_detached_task_ends_with_its_event(void) {
    omp_event_handle_t event;
    pthread_t helper;
    int link, followed = 0;
    fulfilled = 0;
#pragma omp task detach(event) depend(out : link)
    work(10);
#pragma omp task depend(in : link) shared(followed)
    followed = fulfilled;
    CHECK(pthread_create(&helper, NULL, fulfil_later, (void *)event) == 0);
#pragma omp taskwait
    CHECK(followed && pthread_join(helper, NULL) == 0);
}

int main(void) {
    CHECK(tied(10) == 55 && untied(10) == 55);
    a_detached_task_ends_with_its_event();
    for (int round = 0; round < 20; round++) {
        groups_and_barriers_wait_for_descendants();
#pragma omp parallel
#pragma omp single
        {
            CHECK(tied(13) == 233 && untied(13) == 233 && undeferred(13) == 233 && included(13) == 233);
            final_tasks_and_large_data();
            idle_threads_steal();
            a_detached_task_ends_with_its_event();
#pragma omp task
#pragma omp parallel
            CHECK(tied(6) == 8 && omp_get_level() == 2);
        }
    }
}
