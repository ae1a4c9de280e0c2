// threads: 1000
// checkpoints: 2
/* Their stacks alone take the memory past 4 GiB, while the team is being made. */
#include "check.h"
#include <omp.h>

int main(void) {
    long sum = 0;
    for (int round = 0; round < 3; round++) {
#pragma omp parallel reduction(+ : sum)
        {
            volatile int own = omp_get_thread_num();
            CHECK(omp_get_num_threads() == 1000);
            work(10000);
#pragma omp barrier
            sum += own;
        }
    }
    CHECK(sum == 3 * 999 * 1000 / 2);
}
