/* The limits of a rank's signals, timers and messages. */
#pragma once

enum {
  /* What timer_create can make. */
  TIMERS = 256,
  /* Real-time signals that are pending at once: RLIMIT_SIGPENDING. */
  QUEUED_SIGNALS = 1024,
  /* All that are pending, with one for each timer, and ordinary ones for many threads. */
  PENDING_SIGNALS = QUEUED_SIGNALS + TIMERS + 2048,
  /* A timer of processor time is looked at no more often than this. */
  PROCESSOR_TIMER_STEP_NS = 1000000,
  /* A longer message from Rove's C library is cut. */
  MESSAGE_BYTES = 1024,
};
