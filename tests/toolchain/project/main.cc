// Half of the threads count here and half in a C library, under a critical of the same name.
#include <cstdio>
#include <omp.h>
#include <sched.h>

#include "count.h"

int main() {
  volatile int counter = 0;
#pragma omp parallel num_threads(4)
  for (int i = 0; i < 500; i++) {
    if (omp_get_thread_num() % 2) {
      count_in_c(&counter);
      continue;
    }
#pragma omp critical(counting)
    {
      int before = counter;
      sched_yield();
      counter = before + 1;
    }
  }
  std::printf("counted %d\n", counter);
  return counter != 2000;
}
