/* Waiting for processes, of which a guest has none. */

#ifndef _ROVE_SYS_WAIT_H
#define _ROVE_SYS_WAIT_H
#include <__rove_libc.h>
#include <sys/types.h>

#define WNOHANG 1
#define WEXITSTATUS(status) (((status) >> 8) & 0xff)
#define WTERMSIG(status) ((status) & 0x7f)
#define WIFEXITED(status) (WTERMSIG(status) == 0)
#define WIFSIGNALED(status) (WTERMSIG(status) != 0 && WTERMSIG(status) != 0x7f)

_ROVE_C pid_t wait(int *);
_ROVE_C pid_t waitpid(pid_t, int *, int);
#endif
