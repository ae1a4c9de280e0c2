/* Clocks, and sleeping. */
#include "clocks.h"

#include <__rove_abi_sdk.h>
#include <__rove_abi_wasi.h>
#include <sys/time.h>
#include <unistd.h>

#include "kernel.h"
#include "process_limits.h"
#include "pthread_impl.h"
#include "refusal.h"
#include "signals.h"

static long read_host_clock(enum wasi_clockid clock) {
  uint64_t ns;
  __rove_host_clock_time_get(clock, 1, &ns);
  return ns;
}

static long read_clock_by_id(clockid_t clock) {
  int id = owner_of_clock(clock);
  if (!is_clock_of_thread(clock))
    return !id || id == getpid() ? __rove_read_clock(CLOCK_PROCESS_CPUTIME_ID) : -EINVAL;
  if (!id || id == __pthread_self()->tid)
    return __rove_read_clock(CLOCK_THREAD_CPUTIME_ID);
  SAY_ONCE("clock_gettime failed: a thread can read its own processor time, but not that of another");
  return -EINVAL;
}

long __rove_read_clock(clockid_t clock) {
  switch (clock) {
  case CLOCK_REALTIME: case CLOCK_REALTIME_COARSE: case CLOCK_TAI: return read_host_clock(WASI_CLOCKID_REALTIME);
  /* Where a header names CLOCK_SGI_CYCLE, as musl's does, FFTW takes it for its cycle counter. */
  case CLOCK_MONOTONIC:
  case CLOCK_MONOTONIC_RAW:
  case CLOCK_MONOTONIC_COARSE:
  case CLOCK_BOOTTIME:
  case CLOCK_SGI_CYCLE: return read_host_clock(WASI_CLOCKID_MONOTONIC);
  case CLOCK_PROCESS_CPUTIME_ID: return __rove_host_process_time();
  case CLOCK_THREAD_CPUTIME_ID: return __rove_host_thread_time();
  default: return clock < 0 ? read_clock_by_id(clock) : -EINVAL;
  }
}

bool __rove_counts_processor_time(clockid_t clock) {
  return clock < 0 || clock == CLOCK_PROCESS_CPUTIME_ID || clock == CLOCK_THREAD_CPUTIME_ID;
}

long __rove_shortest_wait(clockid_t clock, long left_ns) {
  return __rove_counts_processor_time(clock) ? left_ns / __rove_host_current_cores() + PROCESSOR_TIMER_STEP_NS
                                             : left_ns;
}

SYSCALL(clock_gettime, clockid_t, clock, struct timespec *, time) {
  long ns = __rove_read_clock(clock);
  if (ns < 0)
    return ns;
  *time = from_ns(ns);
  return 0;
}

SYSCALL(clock_getres, clockid_t, clock, struct timespec *, resolution) {
  long ns = __rove_read_clock(clock);
  if (ns >= 0 && resolution)
    *resolution = from_ns(1);
  return ns < 0 ? ns : 0;
}

SYSCALL(gettimeofday, struct timeval *, time, struct timezone *, zone) {
  struct timespec now = from_ns(__rove_read_clock(CLOCK_REALTIME));
  if (time)
    TIMESPEC_TO_TIMEVAL(time, &now);
  if (zone)
    *zone = (struct timezone){0};
  return 0;
}

/* musl's leaves `zone` unset. */
weak int gettimeofday(struct timeval *restrict time, void *restrict zone) { return call_gettimeofday(time, zone); }

SYSCALL(clock_settime) { return -EPERM; }

/* A wait for a time of day becomes a length of time, so that neither a pause nor another host's clock shortens it. */
SYSCALL(clock_nanosleep, clockid_t, clock, int, flags, const struct timespec *, time, struct timespec *, rest) {
  long start = __rove_read_clock(clock);
  if (start < 0 || !is_duration(time))
    return -EINVAL;
  long left = to_ns(time) - (flags & TIMER_ABSTIME ? start : 0);
  if (!__rove_counts_processor_time(clock))
    clock = CLOCK_MONOTONIC;
  long deadline = later(__rove_read_clock(clock), left);
  while (left > 0) {
    bool is_interrupted = __rove_wait(NULL, 0, __rove_shortest_wait(clock, left)) == -EINTR;
    left = deadline - __rove_read_clock(clock);
    if (is_interrupted && left > 0) {
      if (rest && !(flags & TIMER_ABSTIME))
        *rest = from_ns(left);
      return -EINTR;
    }
  }
  return 0;
}

SYSCALL(nanosleep, const struct timespec *, time, struct timespec *, rest) {
  return call_clock_nanosleep(CLOCK_MONOTONIC, 0, time, rest);
}
