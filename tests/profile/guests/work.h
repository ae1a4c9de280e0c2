// Work in units of about a quarter of a millisecond. Each step waits for the last, so that its
// speed hardly depends on what else the processor runs.
#include <stdint.h>

static volatile uint64_t seed = 1;

__attribute__((noinline)) static void work(int units) {
  uint64_t value = seed;
  for (long step = 0; step < units * 150000L; step++) value = (value ^ value >> 29) * 6364136223846793005u;
  if (value == 0) seed = 2;
}
