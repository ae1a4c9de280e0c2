/* What the file calls share. The host gives its imports the meaning of Linux's calls, so most only pass their
 * arguments on. */
#pragma once
#include <__rove_abi_files.h>
#include <fcntl.h>

#include "kernel.h"

/* Waits until a descriptor is ready, if a signal handler may have to run meanwhile. The host would wait without letting
 * it. Returns 0, or -EINTR if the call is not to go on. */
long __rove_await_descriptor(int fd, short events);

/* The imports take a path as bytes. */
#define PATH(text) ((const uint8_t *)(text))
