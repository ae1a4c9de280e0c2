// One thread works in each region, while the other waits for it in some way. Then the program sleeps.
#include "work.h"
#include <omp.h>
#include <sched.h>
#include <stdatomic.h>
#include <unistd.h>

#define WAITING(name, wait)                      \
  static void name(void) {                       \
    atomic_int done = 0;                         \
    _Pragma("omp parallel num_threads(2)") {     \
      if (omp_get_thread_num() == 0) {           \
        work(400);                               \
        done = 1;                                \
      } else {                                   \
        while (!done) wait;                      \
      }                                          \
    }                                            \
  }

WAITING(spinning, {})
WAITING(yielding, sched_yield())

static void locked(void) {
  omp_lock_t lock;
  omp_init_lock(&lock);
#pragma omp parallel num_threads(2)
  {
    if (omp_get_thread_num() == 0) omp_set_lock(&lock);
#pragma omp barrier
    if (omp_get_thread_num() == 0) work(400);
    else omp_set_lock(&lock);
    omp_unset_lock(&lock);
  }
}

int main(void) {
  spinning();
  yielding();
  locked();
  usleep(200000);
}
