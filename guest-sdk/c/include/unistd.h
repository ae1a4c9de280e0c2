/* Users, processes and descriptors. */
#include_next <unistd.h>

#ifndef _ROVE_UNISTD_H
#define _ROVE_UNISTD_H
#include <__rove_libc.h>

_ROVE_C pid_t getppid(void);
_ROVE_C uid_t getuid(void);
_ROVE_C uid_t geteuid(void);
_ROVE_C gid_t getgid(void);
_ROVE_C gid_t getegid(void);

_ROVE_C pid_t fork(void);
_ROVE_C int execl(const char *, const char *, ...);
_ROVE_C int execlp(const char *, const char *, ...);
_ROVE_C int execv(const char *, char *const[]);
_ROVE_C int execve(const char *, char *const[], char *const[]);
_ROVE_C int execvp(const char *, char *const[]);
_ROVE_C int pipe(int[2]);
_ROVE_C int dup(int);
_ROVE_C int dup2(int, int);
_ROVE_C unsigned alarm(unsigned);
_ROVE_C int pause(void);
#endif
