// A team of four stops in each kind of construct. In the end the program sleeps.
#include "stop.h"
#include <omp.h>
#include <sched.h>
#include <stdatomic.h>

#define ME omp_get_thread_num()

static void together(void) {
#pragma omp parallel
  {
#pragma omp barrier
    if (ME == 0) stop("together", ME);
    if (ME == 1) work_until("together");
  }
}

static void in_turn(void) {
#pragma omp parallel
  {
    if (ME == 1) stop("first", ME);
#pragma omp barrier
    if (ME == 2) stop("second", ME);
  }
}

static void mixed(void) {
#pragma omp parallel
  {
    // A summary lists a loop once its first thread has counted a run of it.
    for (int round = 0; round < 2; round++) {
#pragma omp for schedule(static)
      for (int index = 0; index < 4; index++)
        if (round == 1 && index == 3) stop("static", ME);
    }
#pragma omp for schedule(dynamic, 2)
    for (int index = 0; index < 6; index++)
      if (index == 1) stop("dynamic", ME);
#pragma omp single
    stop("single", ME);
    if (ME == 2) {
#pragma omp critical
      stop("critical", ME);
    }
#pragma omp barrier
#pragma omp single
#pragma omp task
    stop("task", ME);
  }
}

// One thread works, and the other waits for it.
static void waits(void) {
  atomic_int done = 0;
  omp_lock_t lock;
  omp_init_lock(&lock);
#pragma omp parallel num_threads(2)
  {
    if (ME == 0) omp_set_lock(&lock);
#pragma omp barrier
    if (ME == 0) stop("spinning", ME), done = 1;
    while (done < 1) {}
#pragma omp barrier
    if (ME == 0) stop("yielding", ME), done = 2;
    while (done < 2) sched_yield();
#pragma omp barrier
    if (ME == 0) stop("locked", ME);
    else omp_set_lock(&lock);
    omp_unset_lock(&lock);
  }
}

int main(void) {
  stop("serial", 0);
  together();
  in_turn();
  mixed();
  waits();
  sleep(100000);
}
