/* Prints the time of day at which it began, in nanoseconds, and then opens a parallel region. */
#include <stdio.h>
#include <time.h>

int main(void) {
  struct timespec now;
  clock_gettime(CLOCK_REALTIME, &now);
  printf("%lld%09ld\n", (long long)now.tv_sec, now.tv_nsec);
  int threads = 0;
#pragma omp parallel reduction(+ : threads)
  threads++;
  return threads == 0;
}
