/* The engine moves threads between cores as it likes, so pinning is accepted and changes nothing. */
#define _GNU_SOURCE
#include <pthread.h>
#include <sched.h>
#include <unistd.h>

#include "gap.h"

void __rove_cpu_assign(size_t cpu, cpu_set_t *set, int member) {
  if (cpu < CPU_SETSIZE)
    set->__member[cpu] = member;
}

int __rove_cpu_count(size_t first, size_t count, const cpu_set_t *set) {
  int members = 0;
  for (size_t cpu = first; cpu < CPU_SETSIZE && cpu - first < count; cpu++)
    members += set->__member[cpu];
  return members;
}

GAP int sched_getaffinity(pid_t process, size_t size, cpu_set_t *set) {
  if (size < sizeof *set)
    return fail(EINVAL);
  CPU_ZERO(set);
  for (long cpu = sysconf(_SC_NPROCESSORS_ONLN); cpu-- > 0;)
    CPU_SET(cpu, set);
  return 0;
}

GAP int pthread_getaffinity_np(pthread_t thread, size_t size, cpu_set_t *set) {
  return sched_getaffinity(0, size, set) ? errno : 0;
}

GAP int sched_setaffinity(pid_t process, size_t size, const cpu_set_t *set) { return 0; }
GAP int pthread_setaffinity_np(pthread_t thread, size_t size, const cpu_set_t *set) { return 0; }
GAP int sched_getcpu(void) { return fail(ENOSYS); }
