/* Times as nanoseconds. Every deadline is in the job's running time, which stands still while the job is saved. */
#pragma once
#include <limits.h>
#include <stdbool.h>
#include <time.h>

#define SECOND_NS 1000000000L
#define NEVER LONG_MAX

/* Returns a negative error number for a clock that there is not. */
long __rove_read_clock(clockid_t clock);
bool __rove_counts_processor_time(clockid_t clock);

/* Linux gives the processor clock of a process or of a thread a negative number, made from its id. */
static inline int owner_of_clock(clockid_t clock) { return ~(clock >> 3); }

static inline bool is_clock_of_thread(clockid_t clock) { return clock < 0 && clock & 4; }

static inline long running_ns(void) { return __rove_read_clock(CLOCK_MONOTONIC); }

static inline bool is_duration(const struct timespec *time) {
  return time->tv_sec >= 0 && time->tv_nsec >= 0 && time->tv_nsec < SECOND_NS;
}

static inline long to_ns(const struct timespec *time) {
  return time->tv_sec < NEVER / SECOND_NS ? time->tv_sec * SECOND_NS + time->tv_nsec : NEVER;
}

static inline struct timespec from_ns(long ns) { return (struct timespec){ns / SECOND_NS, ns % SECOND_NS}; }

static inline long later(long time, long by) { return by < NEVER - time ? time + by : NEVER; }

/* How long to wait before a clock can have gone `left_ns` further. */
long __rove_shortest_wait(clockid_t clock, long left_ns);
