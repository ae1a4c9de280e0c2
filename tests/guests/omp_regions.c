/* Teams, their sizes and numbers, threadprivate data, and the constructs that pick one thread. */
#include "check.h"
#include <omp.h>

static int mine = 7;
static double row[3];
#pragma omp threadprivate(mine, row)

static void teams_have_the_size_asked_for(void) {
    for (int size = 1; size <= 7; size++) {
        int seen = 0;
#pragma omp parallel num_threads(size) proc_bind(spread)
        {
            CHECK(omp_get_num_threads() == size && omp_in_parallel() == (size > 1));
            work(500);
#pragma omp atomic
            seen += 1 << omp_get_thread_num();
        }
        CHECK(seen == (1 << size) - 1);
    }
#pragma omp parallel if (0) num_threads(3)
    CHECK(omp_get_num_threads() == 1 && omp_get_level() == 1 && omp_get_active_level() == 0);
#pragma omp parallel
    CHECK(omp_get_num_threads() == 4);
    CHECK(omp_get_num_threads() == 1 && omp_get_thread_num() == 0 && omp_get_level() == 0);
}

static void barriers_separate_phases(void) {
    volatile int phase[4] = {0};
#pragma omp parallel
    for (int step = 1; step <= 20; step++) {
        work(100 * omp_get_thread_num());
        phase[omp_get_thread_num()] = step;
#pragma omp barrier
        for (int other = 0; other < 4; other++)
            CHECK(phase[other] == step);
#pragma omp barrier
    }
}

static void one_thread_runs_each_block(void) {
    int singles[30] = {0}, masters = 0, masked = 0;
#pragma omp parallel
    {
        for (int index = 0; index < 30; index++) {
#pragma omp single nowait
            slowly_increment(&singles[index]);
        }
#pragma omp master
        masters += 1 + omp_get_thread_num();
#pragma omp masked filter(2)
        masked += omp_get_thread_num();
    }
    for (int index = 0; index < 30; index++)
        CHECK(singles[index] == 1);
    CHECK(masters == 1 && masked == 2);
}

static void threadprivate_data_persists_and_is_copied(int round) {
    mine = round;
    row[2] = round + 0.5;
#pragma omp parallel copyin(mine, row)
    {
        CHECK(mine == round && row[2] == round + 0.5);
        mine += omp_get_thread_num();
    }
#pragma omp parallel
    {
        CHECK(mine == round + omp_get_thread_num());
        int local;
        for (int repeat = 0; repeat < 3; repeat++) {
#pragma omp single copyprivate(local, mine)
            local = mine = 1000 + repeat;
            CHECK(local == 1000 + repeat && mine == local);
        }
    }
}

static void sections_run_once_each(void) {
    int ran[5] = {0}, last = 0;
#pragma omp parallel sections lastprivate(last)
    {
#define SECTION(number) PRAGMA(omp section) { slowly_increment(&ran[number]); last = number; }
        SECTION(0) SECTION(1) SECTION(2) SECTION(3) SECTION(4)
    }
    CHECK(ran[0] + ran[1] + ran[2] + ran[3] + ran[4] == 5 && last == 4);
}

int main(void) {
    CHECK(omp_get_max_threads() == 4 && omp_get_num_procs() == 4 && !omp_get_dynamic());
    CHECK(omp_get_wtick() > 0 && omp_get_wtick() < 1e-3);
    double time = omp_get_wtime();
    for (int round = 0; round < 100; round++) {
        teams_have_the_size_asked_for();
        barriers_separate_phases();
        one_thread_runs_each_block();
        threadprivate_data_persists_and_is_copied(round);
        sections_run_once_each();
        CHECK(omp_get_wtime() >= time);
        time = omp_get_wtime();
    }
    omp_set_num_threads(6);
#pragma omp parallel
    CHECK(omp_get_num_threads() == 6 && omp_get_max_threads() == 6);
}
