// Regions of known shape, for a team of four. A round has 46 units of work, of which 10 are serial.
// The argument is the number of rounds. With a second, it tells of each.
#include "work.h"
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

// The threads have 1, 2, 3 and 4 units.
static void skewed(void) {
#pragma omp parallel for schedule(static)
  for (int index = 0; index < 4; index++) work(index + 1);
}

// Each has 2 units, but only one works at a time.
static void in_turn(void) {
#pragma omp parallel
  for (int turn = 0; turn < 4; turn++) {
    if (omp_get_thread_num() == turn) work(2);
#pragma omp barrier
  }
}

// 6 units in a loop, 2 in single, 4 in critical and 6 in tasks.
static void mixed(void) {
#pragma omp parallel
  {
#pragma omp for schedule(dynamic, 2)
    for (int index = 0; index < 6; index++) work(1);
#pragma omp single nowait
    work(2);
#pragma omp critical
    work(1);
#pragma omp master
    for (int index = 0; index < 6; index++) {
#pragma omp task
      work(1);
    }
  }
}

int main(int argc, char **argv) {
  for (int round = 0; round < atoi(argv[1]); round++) {
    work(10);
    skewed();
    in_turn();
    mixed();
    if (argc > 2) fputs("round\n", stderr);
  }
  puts("done");
}
