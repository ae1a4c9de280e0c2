/* What the samples share: arguments, memory, a clock and their verdicts. */
#ifndef SAMPLE_H
#define SAMPLE_H

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { EXIT_USAGE = 2 };

static inline void expect_at_most(int argc, int count, const char *usage) {
  if (argc - 1 > count) {
    fprintf(stderr, "too many arguments\nusage: %s\n", usage);
    exit(EXIT_USAGE);
  }
}

/* The whole number at argv[index], or `otherwise` if the arguments end before it. */
static inline int argument(int argc, char **argv, int index, const char *name, int otherwise, int least,
                           int most, const char *usage) {
  if (index >= argc)
    return otherwise;
  char *end;
  errno = 0;
  long value = strtol(argv[index], &end, 10);
  if (errno || end == argv[index] || *end || value < least || value > most) {
    fprintf(stderr, "%s must be a whole number from %d to %d, not \"%s\"\nusage: %s\n", name, least, most,
            argv[index], usage);
    exit(EXIT_USAGE);
  }
  return (int)value;
}

/* Zeroed memory, or the end of the program. */
static inline void *allocate(size_t count, size_t size) {
  void *memory = calloc(count, size);
  if (!memory) {
    fprintf(stderr, "out of memory: try a smaller problem\n");
    exit(EXIT_FAILURE);
  }
  return memory;
}

static inline double seconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

/* A number in [0, 1) that depends only on `index`: the same with every C library. */
static inline double scatter(unsigned long long index) {
  unsigned long long bits = (index + 1) * 0x9e3779b97f4a7c15;
  bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
  return (double)((bits ^ bits >> 31) >> 11) * 0x1p-53;
}

/* The larger of two errors. Unlike fmax, it keeps a NaN. */
static inline double worse(double a, double b) { return a > b || a != a ? a : b; }

static inline int check(const char *what, double error, double tolerance) {
  printf("%s: %.3e (at most %.0e)\n", what, error, tolerance);
  return error <= tolerance;
}

/* Prints the last line, and returns the exit status. */
static inline int verdict(int right) {
  puts(right ? "verified" : "WRONG");
  return right ? EXIT_SUCCESS : EXIT_FAILURE;
}

#endif
