// env: OMP_NUM_THREADS=4,3 OMP_THREAD_LIMIT=24
/* Nested regions, and regions that the program's own threads lead. */
#include "check.h"
#include <omp.h>
#include <pthread.h>

static void two_levels(void) {
    int seen[4][3] = {{0}}, sum = 0;
#pragma omp parallel reduction(+ : sum)
    {
        int outer = omp_get_thread_num();
#pragma omp parallel
        {
            int inner = omp_get_thread_num();
            CHECK(omp_get_level() == 2 && omp_get_active_level() == 2 && omp_get_num_threads() == 3);
            CHECK(omp_get_ancestor_thread_num(0) == 0 && omp_get_ancestor_thread_num(1) == outer);
            CHECK(omp_get_ancestor_thread_num(2) == inner && omp_get_ancestor_thread_num(3) == -1);
            CHECK(omp_get_team_size(0) == 1 && omp_get_team_size(1) == 4 && omp_get_team_size(-1) == -1);
            slowly_increment(&seen[outer][inner]);
#pragma omp for schedule(dynamic) reduction(+ : sum)
            for (int i = 0; i < 10; i++) {
#pragma omp parallel
                CHECK(omp_get_num_threads() == 1 && omp_get_level() == 3 && omp_get_active_level() == 2);
                sum += i;
            }
        }
        CHECK(omp_get_thread_num() == outer && seen[outer][0] + seen[outer][1] + seen[outer][2] == 3);
    }
    CHECK(sum == 4 * 45);
}

static void settings_belong_to_the_task(void) {
#pragma omp parallel num_threads(2)
    {
        int size = 2 + 40 * omp_get_thread_num();
        omp_set_num_threads(size);
#pragma omp parallel
        CHECK(size == 2 ? omp_get_num_threads() == 2 : omp_get_num_threads() <= 23);
    }
    CHECK(omp_get_max_threads() == 4);
    omp_set_nested(0);
#pragma omp parallel
#pragma omp parallel
    CHECK(omp_get_num_threads() == 1 && !omp_get_nested());
    omp_set_max_active_levels(2);
}

static int depth_of_serial_regions(int levels) {
    int depth = omp_get_level();
    if (levels > 0) {
#pragma omp parallel num_threads(1)
        depth = depth_of_serial_regions(levels - 1);
    }
    return depth;
}

static void *lead_a_region(void *sum) {
    int total = 0;
#pragma omp parallel for num_threads(3) reduction(+ : total) schedule(dynamic)
    for (int i = 0; i < 100; i++)
        total += i;
    *(int *)sum = total;
    return NULL;
}

int main(void) {
    CHECK(omp_get_max_active_levels() == 2 && omp_get_thread_limit() == 24);
    CHECK(depth_of_serial_regions(300) == 300);
    /* These threads' workers would fill the memory with stacks if later threads did not reuse them. */
    for (int round = 0; round < 150; round++) {
        two_levels();
        settings_belong_to_the_task();
        pthread_t threads[2];
        int sums[2];
        for (int index = 0; index < 2; index++)
            CHECK(pthread_create(&threads[index], NULL, lead_a_region, &sums[index]) == 0);
        for (int index = 0; index < 2; index++)
            CHECK(pthread_join(threads[index], NULL) == 0 && sums[index] == 4950);
    }
}
