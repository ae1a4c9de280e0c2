/* wasi-libc has no pthread_exit, since a thread must return to end. This one jumps to that return. */
#include <pthread.h>
#include <setjmp.h>
#include <stdlib.h>

#include "thread.h"

static _Thread_local jmp_buf *way_out;
static _Thread_local void *result;

void *__rove_run_exitable(thread_routine routine, void *argument) {
  jmp_buf here;
  way_out = &here;
  return setjmp(here) ? result : routine(argument);
}

/* The handlers' records lie in frames that the jump gives up, so they run first. */
static void run_cleanup_handlers(void) {
  struct __ptcb top;
  _pthread_cleanup_push(&top, NULL, NULL);
  for (struct __ptcb *record = &top; record; record = record->__next)
    _pthread_cleanup_pop(record, record != &top);
}

void pthread_exit(void *value) {
  run_cleanup_handlers();
  if (way_out) {
    result = value;
    longjmp(*way_out, 1);
  }
  __rove_wait_for_threads();
  exit(0);
}
