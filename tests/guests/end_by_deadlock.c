// trap: deadlock
#include "check.h"
#include <omp.h>

int main(void) {
#pragma omp parallel
    {
        work(5000000);
        if (omp_get_thread_num() != 2) {
#pragma omp barrier
        }
    }
}
