/* Nanoseconds for a malloc and its free, on two threads at once. */
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

#define PAIRS 2000000

static unsigned next(unsigned *state) { return (*state = *state * 1664525 + 1013904223) >> 12; }

static char *block(unsigned *state) {
  char *volatile bytes = malloc(16 + next(state) % 500);
  bytes[0] = 1;
  return bytes;
}

/* Replaces blocks at random, or else frees them all and allocates them anew. */
static void measure(const char *name, int count, int at_random) {
  double start = omp_get_wtime();
#pragma omp parallel num_threads(2)
  {
    unsigned state = omp_get_thread_num() + 1;
    char **blocks = calloc(count, sizeof *blocks);
    for (int round = 0; round < PAIRS / count; round++) {
      for (int i = 0; i < count; i++) {
        int chosen = at_random ? next(&state) % count : i;
        free(blocks[chosen]);
        blocks[chosen] = at_random ? block(&state) : NULL;
      }
      for (int i = 0; i < count && !at_random; i++)
        blocks[i] = block(&state);
    }
    for (int i = 0; i < count; i++)
      free(blocks[i]);
    free(blocks);
  }
  printf("%s %.2f\n", name, (omp_get_wtime() - start) / PAIRS * 1e9);
}

int main(void) {
  measure("random of 1000", 1000, 1);
  measure("all of 1000", 1000, 0);
  measure("all of 100000", 100000, 0);
}
