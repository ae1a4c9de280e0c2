/* Deep recursion through function pointers with wide values live, and libc calling back. */
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

typedef double pair __attribute__((vector_size(16)));
typedef double step(int depth, uint64_t seed);

static step even, odd;
static step *volatile steps[] = {even, odd};

static double even(int depth, uint64_t seed) {
  if (depth == 0)
    return (double)(seed % 1000);
  volatile pair source = {depth, (double)(seed % 97)};
  pair kept = source;
  double inner = steps[1](depth - 1, seed * 6364136223846793005u + 1);
  pair mixed = kept * (pair){inner, 0.5};
  return mixed[0] / (depth + 1) + mixed[1];
}

static double odd(int depth, uint64_t seed) {
  float kept = (float)(seed >> 40);
  double inner = steps[0](depth - depth % 2, seed ^ seed >> 17);
  return inner * 0.75 + kept / 1e6 + (double)(seed % 7);
}

static int ascending(const void *a, const void *b) { return *(const int *)a - *(const int *)b; }

static long long sum(int count, ...) {
  va_list values;
  va_start(values, count);
  long long total = 0;
  while (count--)
    total += va_arg(values, long long);
  va_end(values);
  return total;
}

int main(int argc, char **argv) {
  printf("%.17g\n", even(atoi(argv[argc - 1]), 1));
  int numbers[100];
  for (int i = 0; i < 100; i++)
    numbers[i] = rand() % 1000;
  qsort(numbers, 100, sizeof *numbers, ascending);
  for (int i = 0; i < 100; i += 20) {
    printf("%d %lld\n", numbers[i], sum(2, (long long)numbers[i] << 33, 5LL));
    fflush(stdout);
  }
  puts("done");
  return 3;
}
