/* Cores and priorities. The engine moves threads between cores as it likes, so a setting changes nothing. */
#include <__rove_abi_sdk.h>
#include <__rove_abi_wasi.h>
#include <limits.h>
#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

#include "kernel.h"
#include "syscall.h"

SYSCALL(sched_yield) { return __rove_host_sched_yield(); }

/* The cores are those that the job was started with, wherever it runs now. */
SYSCALL(sched_getaffinity, pid_t, tid, size_t, size, cpu_set_t *, set) {
  size_t cores = __rove_host_cores();
  if (size % sizeof(long) || size * 8 < cores)
    return -EINVAL;
  CPU_ZERO_S(size, set);
  for (size_t core = 0; core < cores; core++)
    CPU_SET_S(core, size, set);
  return size;
}

SYSCALL(sched_setaffinity, pid_t, tid, size_t, size, const cpu_set_t *, set) {
  return CPU_COUNT_S(size, set) ? 0 : -EINVAL;
}

/* Programs index tables with this, so it is a core that they know of, and stays the same for a thread. */
SYSCALL(getcpu, unsigned *, core, unsigned *, node) {
  static _Atomic unsigned askers;
  static _Thread_local unsigned turn;
  if (!turn)
    turn = ++askers;
  if (core)
    *core = (turn - 1) % __rove_host_cores();
  if (node)
    *node = 0;
  return 0;
}

static _Atomic int niceness;

/* The system call gives 20 for a niceness of 0, so that no result is negative. */
SYSCALL(getpriority) { return NZERO - niceness; }

SYSCALL(setpriority, int, which, int, who, int, wanted) {
  if (wanted < niceness)
    return -EACCES;
  niceness = wanted < NZERO ? wanted : NZERO - 1;
  return 0;
}

static bool is_realtime(int policy) { return policy == SCHED_FIFO || policy == SCHED_RR; }

SYSCALL(sched_get_priority_min, int, policy) { return is_realtime(policy); }
SYSCALL(sched_get_priority_max, int, policy) { return is_realtime(policy) ? 99 : 0; }
SYSCALL(sched_getscheduler) { return SCHED_OTHER; }
SYSCALL(sched_getparam, pid_t, tid, struct sched_param *, parameters) { return parameters->sched_priority = 0; }
SYSCALL(sched_setparam, pid_t, tid, const struct sched_param *, parameters) {
  return parameters->sched_priority ? -EINVAL : 0;
}

SYSCALL(sched_setscheduler, pid_t, tid, int, policy, const struct sched_param *, parameters) {
  return is_realtime(policy) ? -EPERM : call_sched_setparam(tid, parameters);
}

/* musl's four fail with ENOSYS. */
weak int sched_getscheduler(pid_t tid) { return call_sched_getscheduler(); }
weak int sched_getparam(pid_t tid, struct sched_param *parameters) { return call_sched_getparam(tid, parameters); }

weak int sched_setparam(pid_t tid, const struct sched_param *parameters) {
  return __syscall_ret(call_sched_setparam(tid, parameters));
}

weak int sched_setscheduler(pid_t tid, int policy, const struct sched_param *parameters) {
  return __syscall_ret(call_sched_setscheduler(tid, policy, parameters));
}
