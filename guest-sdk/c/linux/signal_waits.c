/* Waits and masks, which every program needs. The rest is linked only if a program sends or handles signals. */
#include <__rove_abi_threads.h>
#include <__rove_abi_wasi.h>

#include "signal_state.h"

#pragma weak __rove_deliver
#pragma weak __rove_route
#pragma weak pthread_cancel

_Thread_local struct signal_state __rove_signal_state;
_Atomic int __rove_pending_count;
_Atomic bool __rove_has_handlers;

void __rove_alert(struct signal_state *thread) {
  thread->has_news = true;
  /* The thread may have looked for news and not begun to wait yet, in which case it misses a wake-up. */
  for (volatile int *word; thread->has_news && (word = thread->word); __rove_host_sched_yield())
    wake_all(word);
}

void __rove_interrupt(pthread_t thread) {
  state_of(thread)->is_interrupted = true;
  __rove_alert(state_of(thread));
}

static bool take_news(void) {
  return OWN_STATE->has_news && atomic_exchange(&OWN_STATE->has_news, false) && __rove_deliver && __rove_deliver();
}

bool __rove_stop_listening(void) {
  for (bool has_handled = false;; OWN_STATE->is_listening = true) {
    has_handled |= take_news();
    OWN_STATE->is_listening = false;
    if (!OWN_STATE->has_news)
      return has_handled;
  }
}

long __rove_wait(volatile int *word, int expected, long timeout_ns) {
  struct signal_state *self = OWN_STATE;
  enum waited waited = WOKEN;
  self->is_listening = true;
  bool has_handled = take_news();
  while (!has_handled && !self->is_interrupted) {
    self->word = word ? word : (volatile int *)&self->has_news;
    if (!self->has_news)
      waited = word ? __builtin_wasm_memory_atomic_wait32((int *)word, expected, timeout_ns)
                    : __rove_host_sleep((uint32_t *)self->word, timeout_ns);
    self->word = NULL;
    has_handled = take_news();
    if (word || timeout_ns >= 0)
      break;
  }
  has_handled |= __rove_stop_listening();
  /* A wake-up that was meant for one waiter must not be lost. */
  if (word && *word != expected)
    return waited == NOT_EQUAL ? -EAGAIN : 0;
  if (self->is_interrupted) {
    self->is_interrupted = self->restarts = false;
    return -EINTR;
  }
  return has_handled ? -EINTR : waited == TIMED_OUT ? -ETIMEDOUT : 0;
}

bool __rove_restarts(void) { return OWN_STATE->restarts; }

bool __rove_expects_signals(void) { return (__rove_has_handlers || pthread_cancel) && libc.threaded; }

void __rove_set_mask(signal_set mask) {
  struct signal_state *self = OWN_STATE;
  self->is_listening = true;
  self->mask = mask & ~UNSTOPPABLE;
  self->has_mask = true;
  /* The stand-in borrows a thread before it takes the signal from the count. */
  if (__rove_pending_count || self->is_borrowed) {
    __rove_route();
    while (self->is_borrowed)
      wait_while(&self->is_borrowed, true, -1);
    self->has_news = true;
  }
  __rove_stop_listening();
}

SYSCALL(rt_sigprocmask, int, how, const signal_set *, set, signal_set *, old) {
  if (set && how != SIG_BLOCK && how != SIG_UNBLOCK && how != SIG_SETMASK)
    return -EINVAL;
  signal_set before = OWN_STATE->mask, given = set ? *set : 0;
  if (old)
    *old = before;
  if (set)
    __rove_set_mask(how == SIG_BLOCK ? before | given : how == SIG_UNBLOCK ? before & ~given : given);
  return 0;
}
