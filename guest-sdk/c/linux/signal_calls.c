/* The calls that send a signal, or wait for one. A rank is the only process that it can see. */
#include <unistd.h>

#include "signal_state.h"

SYSCALL(kill, pid_t, pid, int, number) {
  bool is_own = !pid || pid == getpid() || pid == -getpid();
  return is_own ? __rove_send((struct pending){number, SI_USER}) : pid == getppid() ? -EPERM : -ESRCH;
}

SYSCALL(tkill, int, tid, int, number) {
  return tid > 0 ? __rove_send((struct pending){number, SI_TKILL, tid}) : -EINVAL;
}

SYSCALL(tgkill, pid_t, pid, int, tid, int, number) { return pid == getpid() ? call_tkill(tid, number) : -ESRCH; }

SYSCALL(rt_tgsigqueueinfo, pid_t, pid, int, tid, int, number, const siginfo_t *, info) {
  return pid == getpid() ? __rove_send((struct pending){number, info->si_code, tid, .value = info->si_value}) : -ESRCH;
}

SYSCALL(rt_sigqueueinfo, pid_t, pid, int, number, const siginfo_t *, info) {
  return call_rt_tgsigqueueinfo(pid, 0, number, info);
}

SYSCALL(rt_sigsuspend, const signal_set *, mask) {
  struct signal_state *self = OWN_STATE;
  signal_set before = self->mask;
  self->mask_before_suspension = &before;
  self->is_listening = true;
  self->mask = *mask & ~UNSTOPPABLE;
  self->has_news = true;
  __rove_wait(NULL, 0, -1);
  self->mask_before_suspension = NULL;
  __rove_set_mask(before);
  return -EINTR;
}

/* It is only remembered. Its purpose is to handle a stack overflow, which is a trap here. */
SYSCALL(sigaltstack, const stack_t *, stack, stack_t *, old) {
  static _Thread_local stack_t current = {.ss_flags = SS_DISABLE};
  stack_t before = current;
  if (stack)
    current = stack->ss_flags & SS_DISABLE ? (stack_t){.ss_flags = SS_DISABLE} : *stack;
  if (old)
    *old = before;
  return 0;
}

weak int pause(void) { return syscall_cp(SYS_rt_sigsuspend, &(signal_set){OWN_STATE->mask}); }

/* musl's would go on waiting after a handler has run. */
weak int sigtimedwait(const sigset_t *restrict set, siginfo_t *restrict info, const struct timespec *restrict timeout) {
  int number = syscall_cp(SYS_rt_sigtimedwait, set, info, timeout);
  if (number > 0 && info && info->si_code == SI_TKILL)
    info->si_code = SI_USER;
  return number;
}

weak int sigwait(const sigset_t *restrict set, int *restrict number) {
  long result;
  while ((result = __syscall_cp(SYS_rt_sigtimedwait, set, NULL, NULL)) == -EINTR) {}
  if (result < 0)
    return -result;
  *number = result;
  return 0;
}
