// Not a guest: preloaded into Rove, this moves its wall clock by SHIFT_SECONDS.
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

int clock_gettime(clockid_t clock, struct timespec *now) {
  int result = syscall(SYS_clock_gettime, clock, now);
  if (clock == CLOCK_REALTIME) now->tv_sec += atol(getenv("SHIFT_SECONDS"));
  return result;
}
