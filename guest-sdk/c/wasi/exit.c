/* What `exit` does with the streams. */
#include <stdbool.h>
#include <stdio.h>
#include <stdio_ext.h>
#include <wasi/api.h>

void __real___stdio_exit(void);
int __real___lockfile(FILE *stream);

static _Thread_local bool is_exiting;

void __wrap___stdio_exit(void) {
  is_exiting = true;
  __real___stdio_exit();
  /* The host may keep some output back. If that must wait, it does so while the rank can still be saved. */
  (void)__wasi_fd_sync(1);
  (void)__wasi_fd_sync(2);
}

/* The C library locks every stream before it flushes it, and a thread that waits for input holds its
 * stream's lock for ever. Such a stream has nothing to flush. Returns whether it has taken the lock. */
int __wrap___lockfile(FILE *stream) { return is_exiting && !__fwriting(stream) ? 0 : __real___lockfile(stream); }
