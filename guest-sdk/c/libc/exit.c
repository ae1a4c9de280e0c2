/* Lets a program exit while another thread waits for input. That thread holds its stream's lock, and
 * the C library locks every stream before it flushes it. */
#include <stdbool.h>
#include <stdio.h>
#include <stdio_ext.h>

void __real___stdio_exit(void);
int __real___lockfile(FILE *stream);

static _Thread_local bool is_exiting;

void __wrap___stdio_exit(void) {
  is_exiting = true;
  __real___stdio_exit();
}

/* Returns whether it has taken the lock. A stream that is not being written has nothing to flush. */
int __wrap___lockfile(FILE *stream) { return is_exiting && !__fwriting(stream) ? 0 : __real___lockfile(stream); }
