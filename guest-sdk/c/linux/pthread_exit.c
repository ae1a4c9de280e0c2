/* A thread must return to end, so pthread_exit jumps to that return. C++ destructors run on the way. */
#include <setjmp.h>

#include "pthread_impl.h"
#include "thread.h"

static _Thread_local jmp_buf *way_out;

void *__rove_run_exitable(thread_routine routine, void *argument) {
  jmp_buf here;
  way_out = &here;
  return setjmp(here) ? __pthread_self()->result : routine(argument);
}

void __do_cleanup_push(struct __ptcb *handler) {
  handler->__next = __pthread_self()->cancelbuf;
  __pthread_self()->cancelbuf = handler;
}

void __do_cleanup_pop(struct __ptcb *handler) { __pthread_self()->cancelbuf = handler->__next; }

_Noreturn void __pthread_exit(void *result) {
  pthread_t self = __pthread_self();
  self->canceldisable = PTHREAD_CANCEL_DISABLE;
  /* The handlers' records lie in frames that the jump gives up, so they run first. */
  while (self->cancelbuf)
    _pthread_cleanup_pop(self->cancelbuf, 1);
  if (!way_out)
    __rove_end_main_thread(result);
  self->result = result;
  longjmp(*way_out, 1);
}

weak_alias(__pthread_exit, pthread_exit);
