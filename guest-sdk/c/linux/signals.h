/* How a system call waits, so that signals reach the thread meanwhile. */
#pragma once
#include <pthread.h>
#include <stdbool.h>

/* Waits as a futex does, or only for time to pass if `word` is null. A negative timeout is none. Returns 0 if it was
 * woken, perhaps for no reason; -EAGAIN or -ETIMEDOUT; or -EINTR after a handler has run or `__rove_interrupt`. */
long __rove_wait(volatile int *word, int expected, long timeout_ns);

/* Makes the thread's current or next `__rove_wait` return -EINTR. */
void __rove_interrupt(pthread_t thread);

/* Whether the last `__rove_wait` was interrupted by a handler that has SA_RESTART. */
bool __rove_restarts(void);

/* Whether a handler may have to run while this thread waits, or the thread may be cancelled. */
bool __rove_expects_signals(void);
