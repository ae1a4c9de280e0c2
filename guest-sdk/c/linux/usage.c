/* Time and memory used, and limits. All processor time counts as the program's own, and none as the system's. */
#include <__rove_abi_sdk.h>
#include <sys/resource.h>
#include <sys/sysinfo.h>
#include <sys/time.h>
#include <sys/times.h>
#include <unistd.h>

#include "clocks.h"
#include "kernel.h"
#include "process_limits.h"
#include "refusal.h"

/* What sysconf gives for _SC_CLK_TCK. */
#define TICK_NS (SECOND_NS / 100)

extern char __stack_low, __stack_high;

/* A memory never shrinks, so its size is also its peak. */
static size_t memory_bytes(void) { return __builtin_wasm_memory_size(0) << 16; }

SYSCALL(times, struct tms *, used) {
  if (used)
    *used = (struct tms){.tms_utime = __rove_read_clock(CLOCK_PROCESS_CPUTIME_ID) / TICK_NS};
  return running_ns() / TICK_NS;
}

SYSCALL(getrusage, int, who, struct rusage *, usage) {
  if (who != RUSAGE_SELF && who != RUSAGE_THREAD && who != RUSAGE_CHILDREN)
    return -EINVAL;
  /* musl's struct is longer than the one that Linux fills. */
  __builtin_memset(usage, 0, __builtin_offsetof(struct rusage, __reserved));
  if (who != RUSAGE_CHILDREN) {
    struct timespec used =
        from_ns(__rove_read_clock(who == RUSAGE_SELF ? CLOCK_PROCESS_CPUTIME_ID : CLOCK_THREAD_CPUTIME_ID));
    TIMESPEC_TO_TIMEVAL(&usage->ru_utime, &used);
    usage->ru_maxrss = memory_bytes() >> 10;
  }
  return 0;
}

SYSCALL(sysinfo, struct sysinfo *, info) {
  __builtin_memset(info, 0, __builtin_offsetof(struct sysinfo, __reserved));
  info->uptime = running_ns() / SECOND_NS;
  info->totalram = __rove_host_memory_limit();
  info->freeram = info->totalram > memory_bytes() ? info->totalram - memory_bytes() : 0;
  info->procs = info->mem_unit = 1;
  return 0;
}

static rlim_t limit_of(int resource) {
  switch (resource) {
  case RLIMIT_STACK: return (unsigned long)&__stack_high - (unsigned long)&__stack_low;
  case RLIMIT_SIGPENDING: return QUEUED_SIGNALS;
  case RLIMIT_NOFILE: return 1 << 16;
  case RLIMIT_CORE: case RLIMIT_NICE: case RLIMIT_RTPRIO: return 0;
  default: return RLIM_INFINITY;
  }
}

/* No limit can be changed, since nothing would enforce it. */
SYSCALL(prlimit64, pid_t, pid, int, resource, const struct rlimit *, wanted, struct rlimit *, old) {
  if (pid && pid != getpid())
    return -ESRCH;
  if (resource < 0 || resource >= RLIM_NLIMITS || (wanted && wanted->rlim_cur > wanted->rlim_max))
    return -EINVAL;
  rlim_t limit = limit_of(resource);
  if (wanted && wanted->rlim_cur != limit)
    return REFUSE("setrlimit", EPERM,
                  resource == RLIMIT_STACK ? "the stack's size is set when linking, as in -Wl,-z,stack-size=67108864"
                                           : "a program cannot change the limits of a Rove job");
  if (old)
    *old = (struct rlimit){limit, limit};
  return 0;
}

SYSCALL(getrlimit, int, resource, struct rlimit *, limit) { return call_prlimit64(0, resource, NULL, limit); }
SYSCALL(setrlimit, int, resource, const struct rlimit *, limit) { return call_prlimit64(0, resource, limit, NULL); }
