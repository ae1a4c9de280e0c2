// env: OMP_CANCELLATION=true
/* Each construct would never end unless it were cancelled, and the team works on afterwards. */
#include "check.h"
#include <omp.h>

static void team_still_agrees(void) {
    static int sum, singles;
#pragma omp single
    sum = 0, singles++;
#pragma omp for schedule(dynamic) reduction(+ : sum)
    for (int i = 0; i < 100; i++)
        sum += i;
    CHECK(sum == 4950);
#pragma omp barrier
}

static void loops_and_sections(void) {
#pragma omp parallel
    for (int repeat = 0; repeat < 3; repeat++) {
        static int partial;
#pragma omp for schedule(dynamic, 2) reduction(+ : partial)
        for (int64_t i = 0; i < INT64_MAX; i++) {
            work(50);
            partial++;
#pragma omp cancel for if (i == 40)
#pragma omp cancellation point for
        }
        team_still_agrees();
#pragma omp sections
        {
            {
                work(2000);
#pragma omp cancel sections
            }
#pragma omp section
            for (;;) {
#pragma omp cancellation point sections
#pragma omp flush
            }
        }
        team_still_agrees();
    }
}

static void regions(int canceller) {
#pragma omp parallel
    {
        if (omp_get_thread_num() == canceller) {
            work(5000);
#pragma omp cancel parallel
        }
        for (int loop = 0; loop < 20; loop++) {
#pragma omp for schedule(dynamic) nowait
            for (int i = 0; i < 4; i++)
                work(10);
        }
#pragma omp barrier
        CHECK(!"a barrier was passed that one thread never reached");
    }
#pragma omp parallel
    team_still_agrees();
}

static void task_groups(void) {
    int ran = 0, link;
#pragma omp parallel
#pragma omp single
    {
#pragma omp taskgroup
        {
#pragma omp task depend(out : link)
            {
                work(2000);
#pragma omp cancel taskgroup
            }
#pragma omp task depend(in : link)
            ran += 1000;
#pragma omp task
            for (;;) {
#pragma omp cancellation point taskgroup
#pragma omp flush
            }
        }
#pragma omp taskgroup
#pragma omp task
        ran++;
    }
    CHECK(ran == 1);
}

int main(void) {
    CHECK(omp_get_cancellation());
    for (int round = 0; round < 150; round++) {
        loops_and_sections();
        regions(round % 4);
        task_groups();
    }
}
