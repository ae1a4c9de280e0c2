/* Random look-ups by `int` indices: a binary search, and an interpolation between two records. */
#include <stdio.h>
#include <stdlib.h>

enum { POINTS = 64, TABLES = 16 };

struct point {
  double at, values[3];
};

__attribute__((noinline)) static double look_up(const struct point *points, int table, double at) {
  int low = 0, high = POINTS - 1;
  while (high - low > 1) {
    int middle = (low + high) / 2;
    if (points[table * POINTS + middle].at > at)
      high = middle;
    else
      low = middle;
  }
  const struct point *a = &points[table * POINTS + low], *b = a + 1;
  return a->values[table % 3] + (at - a->at) * (b->values[table % 3] - a->values[table % 3]);
}

int main(int argc, char **argv) {
  struct point *points = malloc(TABLES * POINTS * sizeof *points);
  for (int i = 0; i < TABLES * POINTS; i++)
    points[i] = (struct point){i % POINTS, {i % 3, i % 5, i % 7}};
  unsigned state = 1;
  double total = 0;
  for (int rounds = atoi(argv[argc - 1]); rounds > 0; rounds--) {
    state = state * 1664525 + 1013904223;
    total += look_up(points, state >> 28, (state >> 8 & 1023) / 16.0);
  }
  printf("%.17g\n", total);
}
