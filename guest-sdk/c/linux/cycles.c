/* The cycle counter behind __rdtsc and __builtin_readcyclecounter. A processor's own would jump
 * when the job moves, so this one counts nanoseconds of the job's running time. */
#include <time.h>

unsigned long long __rove_cycles(void) {
  struct timespec now;
  __clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1000000000ull + now.tv_nsec;
}
