/* The process, its user and its host. */
#include "identity.h"

#include <__rove_abi_files.h>
#include <__rove_abi_sdk.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "kernel.h"
#include "libc.h"
#include "syscall.h"

SYSCALL(uname, struct utsname *, names) {
  *names = (struct utsname){"Linux", ROVE_HOST_NAME, "6.1.0-rove", "#1", "wasm64", "(none)"};
  return 0;
}

/* musl's cuts the name short without a word. */
weak int gethostname(char *name, size_t size) {
  memcpy(name, ROVE_HOST_NAME, size < sizeof ROVE_HOST_NAME ? size : sizeof ROVE_HOST_NAME);
  return __syscall_ret(size < sizeof ROVE_HOST_NAME ? -ENAMETOOLONG : 0);
}

/* Each rank of each job has its own, and leads its own group and session. */
SYSCALL(getpid) { return __rove_host_process_id(); }
SYSCALL(getppid) { return 1; }
SYSCALL(getpgid, pid_t, pid) { return !pid || pid == call_getpid() ? call_getpid() : -ESRCH; }
SYSCALL(getsid, pid_t, pid) { return call_getpgid(pid); }
SYSCALL(setsid) { return -EPERM; }

SYSCALL(setpgid, pid_t, pid, pid_t, group) {
  return call_getpgid(pid) < 0 ? -ESRCH : call_getpgid(group) < 0 ? -EPERM : 0;
}

/* It is the owner of the files that the program makes. */
SYSCALL(getuid) { return __rove_host_files_user(); }
SYSCALL(getgid) { return __rove_host_files_group(); }
SYSCALL(geteuid) { return call_getuid(); }
SYSCALL(getegid) { return call_getgid(); }

SYSCALL(getresuid, uid_t *, real, uid_t *, effective, uid_t *, saved) {
  *real = *effective = *saved = call_getuid();
  return 0;
}

SYSCALL(getresgid, gid_t *, real, gid_t *, effective, gid_t *, saved) {
  *real = *effective = *saved = call_getgid();
  return 0;
}

SYSCALL(getgroups, int, room, gid_t *, groups) {
  if (room > 0)
    *groups = call_getgid();
  return room < 0 ? -EINVAL : 1;
}

/* Without privileges, a process can only stay who it is. An id of -1 asks for no change. */
static long stay(int own, int real, int effective, int saved) {
  bool stays = (real == own || real == -1) && (effective == own || effective == -1) && (saved == own || saved == -1);
  return stays ? 0 : -EPERM;
}

SYSCALL(setuid, int, id) { return stay(call_getuid(), id, id, id); }
SYSCALL(setgid, int, id) { return stay(call_getgid(), id, id, id); }
SYSCALL(setreuid, int, real, int, effective) { return stay(call_getuid(), real, effective, -1); }
SYSCALL(setregid, int, real, int, effective) { return stay(call_getgid(), real, effective, -1); }
SYSCALL(setresuid, int, real, int, effective, int, saved) { return stay(call_getuid(), real, effective, saved); }
SYSCALL(setresgid, int, real, int, effective, int, saved) { return stay(call_getgid(), real, effective, saved); }
SYSCALL(setgroups) { return -EPERM; }
SYSCALL(sethostname) { return -EPERM; }
SYSCALL(setdomainname) { return -EPERM; }

/* musl has every thread repeat a change of ids, since Linux keeps them by thread. Here they are the process's. */
void __synccall(void (*function)(void *), void *context) { function(context); }
