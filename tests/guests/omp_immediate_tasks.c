/* A task that runs at once is a task of its own, with its own children and locks. */
#include "check.h"
#include <omp.h>

static void waits_only_for_its_own_children(void) {
    omp_event_handle_t event;
    int child = 0, link;
#pragma omp task detach(event) depend(out : link)
    work(10);
#pragma omp task if (0) shared(child)
    {
#pragma omp taskwait
#pragma omp taskwait depend(in : link)
#pragma omp taskgroup
        {
#pragma omp task shared(child)
            child = work(3000) | 1;
        }
        CHECK(child);
    }
    omp_fulfill_event(event);
#pragma omp taskwait
}

static void owns_no_lock_of_its_parent(void) {
    omp_nest_lock_t lock;
    omp_init_nest_lock(&lock);
    omp_set_nest_lock(&lock);
#pragma omp task if (0) shared(lock)
    CHECK(omp_test_nest_lock(&lock) == 0);
    CHECK(omp_test_nest_lock(&lock) == 2);
}

static void leaves_children_to_the_group_around_it(void) {
    int grandchild = 0;
#pragma omp taskgroup
#pragma omp task if (0) shared(grandchild)
    {
#pragma omp task if (0) shared(grandchild)
#pragma omp task shared(grandchild)
        grandchild = work(30000) | 1;
    }
    CHECK(grandchild);
}

int main(void) {
    for (int round = 0; round < 100; round++) {
#pragma omp parallel num_threads(1 + round % 4)
#pragma omp single
        {
            waits_only_for_its_own_children();
            owns_no_lock_of_its_parent();
            leaves_children_to_the_group_around_it();
        }
    }
}
