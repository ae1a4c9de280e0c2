/* Work of a known amount, which the compiler can neither drop nor shorten. */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

static volatile uint64_t never;

/* A unit takes about a tenth of a millisecond. */
static void work(int units) {
  uint64_t x = never + 1;
  for (long i = 0; i < units * 50000L; i++)
    x = (x ^ x >> 29) * 0xbf58476d1ce4e5b9u + 1;
  if (x == 42)
    never = x;
}
