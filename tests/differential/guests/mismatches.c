/* Calls through pointers of other types, which x86-64 forgives, with work to pause in. */
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>

static jmp_buf back;
static long total;

static int add_squares(int count) {
  for (volatile int i = 1; i <= count; i++)
    total += i * i;
  return count;
}

static void add_first(long *first, long *second) { total += *first, (void)second; }

static long depth_of(long left);
static int (*volatile deeper)(int, double) = (int (*)(int, double))depth_of;
static long depth_of(long left) { return left ? deeper(left - 1, 0.5) + 1 : 0; }

static int leave(int code) { longjmp(back, code); }

static long by_value(const int *a, const int *b) { return *a - *b; }

int main(void) {
  void (*volatile unused_result)(long, char *) = (void (*)(long, char *))add_squares;
  int (*volatile missing_result)(long *) = (int (*)(long *))add_first;
  void (*volatile jumps)(int) = (void (*)(int))leave;
  unused_result(100, "more");
  missing_result(&(long){7});
  int numbers[50];
  for (int i = 0; i < 50; i++)
    numbers[i] = i * 37 % 50;
  qsort(numbers, 50, sizeof *numbers, (int (*)(const void *, const void *))by_value);
  if (!setjmp(back))
    jumps(1);
  printf("%ld %d %d\n", total, deeper(200, 0), numbers[3] * numbers[48]);
}
