/* Time and memory used, and limits. A job's running time stands in for processor time. */
#include <stdint.h>
#include <sys/resource.h>
#include <sys/times.h>
#include <time.h>
#include <unistd.h>

#include "gap.h"

extern char __stack_low, __stack_high;

/* The host's monotonic clock starts with the job. */
static long long running_ns(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1000000000LL + now.tv_nsec;
}

GAP clock_t clock(void) { return running_ns() / (1000000000 / CLOCKS_PER_SEC); }

GAP clock_t times(struct tms *buffer) {
  clock_t ticks = running_ns() / (1000000000 / sysconf(_SC_CLK_TCK));
  if (buffer)
    *buffer = (struct tms){.tms_utime = ticks};
  return ticks;
}

GAP int getrusage(int who, struct rusage *usage) {
  if (who != RUSAGE_SELF && who != RUSAGE_THREAD && who != RUSAGE_CHILDREN)
    return fail(EINVAL);
  *usage = (struct rusage){0};
  if (who != RUSAGE_CHILDREN) {
    long long microseconds = running_ns() / 1000;
    usage->ru_utime = (struct timeval){microseconds / 1000000, microseconds % 1000000};
    /* In KiB. A memory never shrinks, so its size is its peak. */
    usage->ru_maxrss = __builtin_wasm_memory_size(0) * 64;
  }
  return 0;
}

GAP int getrlimit(int resource, struct rlimit *limit) {
  if (resource < 0 || resource > RLIMIT_AS)
    return fail(EINVAL);
  rlim_t most = RLIM_INFINITY;
  if (resource == RLIMIT_STACK)
    most = (uintptr_t)&__stack_high - (uintptr_t)&__stack_low;
  else if (resource == RLIMIT_AS || resource == RLIMIT_DATA)
    most = 1ULL << 32;
  *limit = (struct rlimit){most, most};
  return 0;
}

GAP int setrlimit(int resource, const struct rlimit *wanted) {
  struct rlimit limit;
  if (getrlimit(resource, &limit))
    return -1;
  return wanted->rlim_cur == limit.rlim_cur && wanted->rlim_max == limit.rlim_max ? 0 : fail(EPERM);
}
