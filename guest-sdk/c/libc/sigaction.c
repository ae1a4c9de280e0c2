/* sigaction on top of the C library's signal and raise. Masks are kept, but block nothing. */
#define _GNU_SOURCE
#include <signal.h>
#include <unistd.h>

#include "gap.h"

static struct sigaction actions[NSIG];

static int is_signal(int number) { return number > 0 && number < NSIG; }

static void deliver(int number) {
  struct sigaction action = actions[number];
  if (action.sa_flags & SA_RESETHAND)
    signal(number, SIG_DFL);
  if (action.sa_flags & SA_SIGINFO)
    action.sa_sigaction(number, &(siginfo_t){.si_signo = number, .si_pid = getpid()}, NULL);
  else
    action.sa_handler(number);
}

GAP int sigaction(int number, const struct sigaction *action, struct sigaction *old) {
  sighandler_t handler = is_signal(number) ? signal(number, SIG_DFL) : SIG_ERR;
  if (handler == SIG_ERR)
    return fail(EINVAL);
  struct sigaction before = handler == deliver ? actions[number] : (struct sigaction){.sa_handler = handler};
  if (action) {
    actions[number] = *action;
    handler = action->sa_handler == SIG_DFL || action->sa_handler == SIG_IGN ? action->sa_handler : deliver;
  }
  signal(number, handler);
  if (old)
    *old = before;
  return 0;
}

GAP int kill(pid_t process, int number) {
  if (process != 0 && process != getpid())
    return fail(ESRCH);
  return number ? raise(number) : 0;
}

GAP int sigemptyset(sigset_t *set) {
  *set = 0;
  return 0;
}

GAP int sigfillset(sigset_t *set) {
  *set = -1;
  return 0;
}

static int change_set(sigset_t *set, int number, sigset_t member) {
  if (!is_signal(number))
    return fail(EINVAL);
  *set = (*set & ~(1ULL << (number - 1))) | member << (number - 1);
  return 0;
}

GAP int sigaddset(sigset_t *set, int number) { return change_set(set, number, 1); }

GAP int sigdelset(sigset_t *set, int number) { return change_set(set, number, 0); }

GAP int sigismember(const sigset_t *set, int number) {
  return is_signal(number) ? *set >> (number - 1) & 1 : fail(EINVAL);
}
