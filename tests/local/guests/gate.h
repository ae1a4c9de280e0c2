// Lets a test hold a guest at a known point, and lets the guest check itself.
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define CHECK(condition)                                                                   \
  do {                                                                                     \
    if (!(condition)) {                                                                    \
      fprintf(stderr, "line %d: %s (%s)\n", __LINE__, #condition, strerror(errno));        \
      exit(1);                                                                             \
    }                                                                                      \
  } while (0)

// Waits for one byte of input, or for its end. What stdout has buffered stays buffered.
static inline void gate(int number) {
  char byte;
  fprintf(stderr, "gate %d.\n", number);
  CHECK(read(0, &byte, 1) >= 0);
}
