/* Handlers, which run only when the program raises a signal itself. */
#include_next <signal.h>

#ifndef _ROVE_SIGNAL_H
#define _ROVE_SIGNAL_H
#include <__rove_libc.h>
#ifdef _ROVE_POSIX
#include <sys/select.h>
#include <sys/types.h>

#define SA_NOCLDSTOP 1
#define SA_SIGINFO 4
#define SA_ONSTACK 0x08000000
#define SA_RESTART 0x10000000
#define SA_NODEFER 0x40000000
#define SA_RESETHAND 0x80000000

typedef struct {
  int si_signo, si_errno, si_code;
  pid_t si_pid;
  void *si_addr;
} siginfo_t;

struct sigaction {
  __extension__ union {
    void (*sa_handler)(int);
    void (*sa_sigaction)(int, siginfo_t *, void *);
  };
  sigset_t sa_mask;
  int sa_flags;
};

_ROVE_C int sigaction(int, const struct sigaction *, struct sigaction *);
_ROVE_C int sigemptyset(sigset_t *);
_ROVE_C int sigfillset(sigset_t *);
_ROVE_C int sigaddset(sigset_t *, int);
_ROVE_C int sigdelset(sigset_t *, int);
_ROVE_C int sigismember(const sigset_t *, int);
_ROVE_C int kill(pid_t, int);
#endif
#endif
