// Unbalanced sections for a team of two, and a loop of the same shape.
#include "work.h"

static void in_sections(void) {
#pragma omp parallel sections
  {
#pragma omp section
    work(1);
#pragma omp section
    work(40);
  }
}

static void in_a_loop(void) {
#pragma omp parallel for
  for (int index = 0; index < 2; index++) work(1 + 39 * index);
}

int main(void) {
  for (int round = 0; round < 10; round++) {
    in_sections();
    in_a_loop();
  }
}
