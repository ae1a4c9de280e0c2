// Chains OpenMP reductions, deep in a recursion, and prints each. It runs as many rounds as
// argv[1] says, or else until stdin ends.
#include <math.h>
#include <poll.h>

#include "gate.h"

enum { CELLS = 20000 };
static double cells[CELLS];
static volatile int frames_left;

static int input_has_ended(void) {
  struct pollfd input = {0, POLLIN};
  return poll(&input, 1, 0) > 0;
}

static void iterate(int rounds) {
  FILE *log = fopen("log.txt", "w");
  double sum = 1;
  for (int round = 1; rounds ? round <= rounds : !input_has_ended(); round++) {
    double seed = sum - floor(sum);
    sum = 0;
#pragma omp parallel for reduction(+ : sum)
    for (int i = 0; i < CELLS; i++) sum += cells[i] = sqrt(cells[i] * 0.37 + seed + i);
    printf("%d %a\n", round, sum);
    fflush(stdout);
    CHECK(!fseek(log, round % 50 * 32, SEEK_SET) && fprintf(log, "%31a\n", sum) == 32);
  }
}

__attribute__((noinline)) static void descend(int depth, int rounds) {
  if (depth == 0) iterate(rounds);
  else descend(depth - 1, rounds);
  CHECK(frames_left++ == depth);
}

int main(int argc, char **argv) { descend(2000, argc > 1 ? atoi(argv[1]) : 0); }
