/* Clang alone miscompiles, or crashes on, an untied task with a variable-length array. */
#include "expect.h"

int main(int argc, char **argv) {
  int untied = 100 * argc, total = 0;
#pragma omp parallel for reduction(+ : total)
  for (int i = 0; i < 10; i++)
    total += i;
#pragma omp parallel
#pragma omp single
  for (int task = 0; task < 20; task++)
#pragma omp task untied, firstprivate(untied)
  {
    volatile int array[untied];
    for (int i = 0; i < untied; i++)
      array[i] = task;
#pragma omp taskyield
    for (int i = 0; i < untied; i++)
#pragma omp atomic
      total += array[i];
  }
  EXPECT(total == 45 + 190 * untied);
}
