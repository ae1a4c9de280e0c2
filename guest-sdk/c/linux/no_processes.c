/* Calls that would start or reach another process. Programs often have them on a side path, so they link, and fail. */
#include <semaphore.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "kernel.h"
#include "refusal.h"
#include "syscall.h"

#define ONE_PROCESS "a Rove job cannot start processes"
#define NOBODY_TO_SHARE_WITH "the ranks of a Rove job share nothing but files and MPI, so that each can move alone"

SYSCALL(clone) { return REFUSE("fork", ENOSYS, ONE_PROCESS); }
SYSCALL(execve) { return REFUSE("exec", ENOSYS, ONE_PROCESS); }
SYSCALL(execveat) { return call_execve(); }
SYSCALL(wait4) { return -ECHILD; }
SYSCALL(waitid) { return -ECHILD; }
SYSCALL(ptrace) { return REFUSE("ptrace", ENOSYS, "a Rove job has no other process"); }

/* musl's would first take every lock of the library, and run the handlers of pthread_atfork. */
weak pid_t fork(void) { return __syscall_ret(call_clone()); }

weak int posix_spawn(pid_t *restrict pid, const char *restrict path, const posix_spawn_file_actions_t *actions,
                     const posix_spawnattr_t *restrict attributes, char *const *restrict arguments,
                     char *const *restrict environment) {
  return -REFUSE("posix_spawn", ENOSYS, ONE_PROCESS);
}

/* Few callers look at the result, and the missing effect would be hard to trace, so each command is named. A loop that
 * repeats one is reported once. */
static int refuse_command(const char *call, const char *command) {
  static _Atomic unsigned long last_hash;
  unsigned long hash = 1;
  for (const char *byte = command; *byte; byte++)
    hash = hash * 31 + *byte;
  if (atomic_exchange(&last_hash, hash) != hash)
    __rove_say("%s failed: " ONE_PROCESS ", so this was not run: %s", call, command);
  return __syscall_ret(-ENOSYS);
}

/* A null command asks whether there is a shell. */
weak int system(const char *command) { return command ? refuse_command("system", command) : 0; }

weak FILE *popen(const char *command, const char *mode) {
  refuse_command("popen", command);
  return NULL;
}

weak int pclose(FILE *stream) { return __syscall_ret(-ECHILD); }

SYSCALL(shmget) { return REFUSE("shmget", ENOSYS, NOBODY_TO_SHARE_WITH); }
SYSCALL(semget) { return REFUSE("semget", ENOSYS, NOBODY_TO_SHARE_WITH); }
SYSCALL(msgget) { return REFUSE("msgget", ENOSYS, NOBODY_TO_SHARE_WITH); }
SYSCALL(mq_open) { return REFUSE("mq_open", ENOSYS, NOBODY_TO_SHARE_WITH); }

weak int shm_open(const char *name, int flags, mode_t mode) {
  return __syscall_ret(REFUSE("shm_open", ENOSYS, NOBODY_TO_SHARE_WITH));
}

weak sem_t *sem_open(const char *name, int flags, ...) {
  __syscall_ret(REFUSE("sem_open", ENOSYS, NOBODY_TO_SHARE_WITH));
  return SEM_FAILED;
}

weak int shm_unlink(const char *name) { return __syscall_ret(-ENOENT); }
weak int sem_close(sem_t *semaphore) { return __syscall_ret(-EINVAL); }
