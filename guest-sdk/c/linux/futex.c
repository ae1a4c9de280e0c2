/* Futexes, on WebAssembly's wait and notify. */
#include "clocks.h"
#include "kernel.h"
#include "pthread_impl.h"
#include "signals.h"

enum { FUTEX_WAKE_BITSET = 10 };

/* The parts of a lock that inherits priorities. */
enum { OWNER = 0x3fffffff, HAS_WAITERS = INT_MIN };

/* Linux restarts such a wait after a handler with SA_RESTART. Every caller does that after a wake-up. */
static long wait_for_ever(volatile int *word, int expected) {
  long result = __rove_wait(word, expected, -1);
  return result == -EINTR && __rove_restarts() ? 0 : result;
}

static long wait_for(volatile int *word, int expected, const struct timespec *duration) {
  if (!duration)
    return wait_for_ever(word, expected);
  return is_duration(duration) ? __rove_wait(word, expected, to_ns(duration)) : -EINVAL;
}

static long wait_until(volatile int *word, int expected, const struct timespec *deadline, clockid_t clock) {
  if (!deadline)
    return wait_for_ever(word, expected);
  if (!is_duration(deadline))
    return -EINVAL;
  long left = to_ns(deadline) - __rove_read_clock(clock);
  return __rove_wait(word, expected, left < 0 ? 0 : left);
}

static long wake(volatile int *word, unsigned most) { return __builtin_wasm_memory_atomic_notify((int *)word, most); }

/* All of a guest's threads have one priority, so there is none to inherit. */
static long lock(volatile int *word, const struct timespec *deadline) {
  int self = __pthread_self()->tid;
  for (;;) {
    int seen = *word, owner = seen & OWNER;
    if (owner == self)
      return -EDEADLK;
    int wanted = seen | HAS_WAITERS | (owner ? 0 : self);
    if (a_cas(word, seen, wanted) != seen)
      continue;
    long result = owner ? wait_until(word, wanted, deadline, CLOCK_REALTIME) : 0;
    if (!owner || result == -ETIMEDOUT || result == -EINVAL)
      return result;
  }
}

static long unlock(volatile int *word) {
  if ((*word & OWNER) != __pthread_self()->tid)
    return -EPERM;
  a_store(word, 0);
  wake(word, 1);
  return 0;
}

/* A waiter must allow for being woken without cause. So those that would be moved to another word are
 * woken instead, and a wake-up for some bits wakes everybody. */
SYSCALL(futex, volatile int *, word, int, operation, int, value, long, fourth, int *, other_word, int, sixth) {
  if ((uintptr_t)word % sizeof *word)
    return -EINVAL;
  switch (operation & ~(FUTEX_PRIVATE | FUTEX_CLOCK_REALTIME)) {
  case FUTEX_WAIT:
    return wait_for(word, value, (struct timespec *)fourth);
  case FUTEX_WAIT_BITSET:
    return wait_until(word, value, (struct timespec *)fourth,
                      operation & FUTEX_CLOCK_REALTIME ? CLOCK_REALTIME : CLOCK_MONOTONIC);
  case FUTEX_WAKE:
    return wake(word, value);
  case FUTEX_WAKE_BITSET:
    return wake(word, INT_MAX);
  case FUTEX_CMP_REQUEUE:
    if (*word != sixth)
      return -EAGAIN;
    [[fallthrough]];
  case FUTEX_REQUEUE:
    return wake(word, (unsigned)value + (unsigned)fourth);
  case FUTEX_LOCK_PI:
    return lock(word, (struct timespec *)fourth);
  case FUTEX_UNLOCK_PI:
    return unlock(word);
  default:
    return -ENOSYS;
  }
}

/* musl asks this to learn whether robust mutexes work. They do: a thread that ends releases its own. */
SYSCALL(get_robust_list, int, thread, void **, head, size_t *, size) {
  pthread_t self = __pthread_self();
  if (thread && thread != self->tid)
    return -EPERM;
  *head = &self->robust_list;
  *size = sizeof self->robust_list;
  return 0;
}
