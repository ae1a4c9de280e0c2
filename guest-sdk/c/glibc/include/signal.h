#ifndef _ROVE_SIGNAL_H
#define _ROVE_SIGNAL_H
#include <features.h>

#ifdef _ROVE_POSIX_1995
#pragma push_macro("_POSIX_SOURCE")
#undef _POSIX_SOURCE
#define _POSIX_SOURCE 1
#include_next <signal.h>
#pragma pop_macro("_POSIX_SOURCE")
#else
#include_next <signal.h>
#endif

typedef void (*__sighandler_t)(int);

#ifdef _DEFAULT_SOURCE
#include <sys/types.h>

typedef union sigval sigval_t;
typedef struct sigevent sigevent_t;

#define SIGCLD SIGCHLD
#define SA_INTERRUPT 0x20000000
#define SA_NOMASK SA_NODEFER
#define SA_ONESHOT SA_RESETHAND
#endif

#ifdef _GNU_SOURCE
#include <unistd.h>

__BEGIN_DECLS
int tgkill(pid_t, pid_t, int);
__END_DECLS
#endif
#endif
