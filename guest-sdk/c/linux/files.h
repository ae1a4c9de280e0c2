/* What the file calls share. The host gives its imports the meaning of Linux's calls, so most only pass their
 * arguments on. */
#pragma once
#include <__rove_abi_files.h>
#include <fcntl.h>

#include "signal_state.h"

/* No signal ends a wait in the host, so a thread that expects one waits there only for a moment at a time. This keeps
 * signals for the thread until its next `__rove_wait`, which must follow. */
static inline void keep_signals(void) { OWN_STATE->is_listening = true; }

/* Waits until a descriptor can be read, if the thread expects signals. Returns 0, or -EINTR to end the call. */
long __rove_await_input(int fd);

/* The imports take a path as bytes. */
#define PATH(text) ((const uint8_t *)(text))
