#include <sched.h>

#include "count.h"

/* Without exclusion, the yield in the middle loses counts even on one core. */
void count_in_c(volatile int *counter) {
#pragma omp critical(counting)
  {
    int before = *counter;
    sched_yield();
    *counter = before + 1;
  }
}
