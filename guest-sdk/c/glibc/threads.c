/* GNU's additions to POSIX threads. */
#include <sched.h>
#include <signal.h>
#include <unistd.h>

#include "../linux/clocks.h"
#include "pthread_impl.h"

weak int pthread_yield(void) { return sched_yield(); }
weak int getcpu(unsigned *core, unsigned *node) { return syscall(SYS_getcpu, core, node); }
weak int tgkill(pid_t pid, pid_t tid, int number) { return syscall(SYS_tgkill, pid, tid, number); }

/* Like any other affinity, it changes nothing. */
weak int pthread_attr_setaffinity_np(pthread_attr_t *attributes, size_t size, const cpu_set_t *set) { return 0; }

weak int pthread_attr_getaffinity_np(const pthread_attr_t *attributes, size_t size, cpu_set_t *set) {
  return pthread_getaffinity_np(pthread_self(), size, set);
}

/* The same moment on another clock. What is not a time stays as it is, for the wait to refuse. */
static struct timespec convert(const struct timespec *time, clockid_t from, clockid_t to) {
  if (from == to || !is_duration(time))
    return *time;
  long left = to_ns(time) - __rove_read_clock(from);
  return from_ns(later(__rove_read_clock(to), left > 0 ? left : 0));
}

static bool can_wait_on(clockid_t clock) { return clock == CLOCK_REALTIME || clock == CLOCK_MONOTONIC; }

weak int pthread_cond_clockwait(pthread_cond_t *condition, pthread_mutex_t *mutex, clockid_t clock,
                                const struct timespec *deadline) {
  if (!can_wait_on(clock))
    return EINVAL;
  struct timespec own = convert(deadline, clock, condition->_c_clock);
  return pthread_cond_timedwait(condition, mutex, &own);
}

weak int pthread_mutex_clocklock(pthread_mutex_t *mutex, clockid_t clock, const struct timespec *deadline) {
  if (!can_wait_on(clock))
    return EINVAL;
  struct timespec own = convert(deadline, clock, CLOCK_REALTIME);
  return pthread_mutex_timedlock(mutex, &own);
}
