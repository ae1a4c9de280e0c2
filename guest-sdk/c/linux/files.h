/* What the file calls share. The host gives its imports the meaning of Linux's calls, so most only pass their
 * arguments on. */
#pragma once
#include <__rove_abi_files.h>
#include <fcntl.h>

#include "signal_state.h"

#pragma weak pthread_cancel

/* Whether a signal handler or a cancellation may have to end this thread's wait. The host would wait regardless, so such
 * a thread waits there only for a moment at a time. */
static inline bool may_be_interrupted(void) { return __rove_expects_signals() || (libc.threaded && pthread_cancel); }

/* Keeps signals for this thread until its next `__rove_wait`, which must follow. */
static inline void keep_signals(void) { OWN_STATE->is_listening = true; }

/* Waits until a descriptor can be read, if the thread may be interrupted. Returns 0, or -EINTR if the call is not to go
 * on. */
long __rove_await_input(int fd);

/* The imports take a path as bytes. */
#define PATH(text) ((const uint8_t *)(text))
