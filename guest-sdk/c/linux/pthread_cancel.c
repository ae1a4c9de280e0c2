/* Deferred cancellation. Linking this file makes musl's cancellation points come through it. */
#include "kernel.h"
#include "pthread_impl.h"
#include "refusal.h"
#include "signals.h"

/* Only a thread that is in a cancellation point is interrupted, so no other call fails with EINTR. */
static _Thread_local _Atomic bool is_in_cancellation_point;

static bool is_cancelled(pthread_t thread) { return __atomic_load_n(&thread->cancel, __ATOMIC_SEQ_CST); }

/* musl masks cancellation where it has something to undo first, and then acts on it itself. */
static long act(pthread_t self) {
  if (self->canceldisable == PTHREAD_CANCEL_ENABLE)
    pthread_exit(PTHREAD_CANCELED);
  self->canceldisable = PTHREAD_CANCEL_DISABLE;
  return -ECANCELED;
}

void __testcancel(void) {
  pthread_t self = __pthread_self();
  if (self->canceldisable == PTHREAD_CANCEL_ENABLE && is_cancelled(self))
    act(self);
}

long __syscall_cp_c(long call, long a, long b, long c, long d, long e, long f) {
  pthread_t self = __pthread_self();
  /* A cancelled `close` would leave it open whether the descriptor is still there. */
  if (self->canceldisable == PTHREAD_CANCEL_DISABLE || call == SYS_close)
    return __syscall(call, a, b, c, d, e, f);
  is_in_cancellation_point = true;
  long result = is_cancelled(self) ? -EINTR : __syscall(call, a, b, c, d, e, f);
  is_in_cancellation_point = false;
  return result == -EINTR && is_cancelled(self) ? act(self) : result;
}

weak int pthread_cancel(pthread_t thread) {
  a_store(&thread->cancel, true);
  if (thread == __pthread_self() && thread->cancelasync)
    __testcancel();
  __tl_lock();
  bool is_waiting = thread->tid && *(_Atomic bool *)__rove_tls_of(thread, &is_in_cancellation_point);
  bool wants_it_at_once = thread->cancelasync && thread->canceldisable == PTHREAD_CANCEL_ENABLE;
  if (is_waiting)
    __rove_interrupt(thread);
  __tl_unlock();
  if (is_waiting || !wants_it_at_once)
    return 0;
  return -REFUSE("pthread_cancel", ENOTSUP,
                 "a thread cannot be cancelled while it computes: call pthread_testcancel in its loop");
}
