/* For the functions that wasi-libc lacks. */
#pragma once
#include <errno.h>

/* A program's own function of the same name wins, as it would over a shared C library's. */
#define GAP __attribute__((weak))

static inline int fail(int error) {
  errno = error;
  return -1;
}
