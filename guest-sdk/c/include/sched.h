/* Processor sets. A guest sees as many processors as its job has threads. */
#include_next <sched.h>

#ifndef _ROVE_SCHED_H
#define _ROVE_SCHED_H
#ifdef _GNU_SOURCE
#include <__rove_libc.h>
#include <sys/types.h>

#define CPU_SETSIZE 1024

typedef struct cpu_set_t {
  unsigned char __member[CPU_SETSIZE];
} cpu_set_t;

#define CPU_ZERO(set) ((void)__builtin_memset(set, 0, sizeof(cpu_set_t)))
#define CPU_SET(cpu, set) __rove_cpu_assign(cpu, set, 1)
#define CPU_CLR(cpu, set) __rove_cpu_assign(cpu, set, 0)
#define CPU_ISSET(cpu, set) __rove_cpu_count(cpu, 1, set)
#define CPU_COUNT(set) __rove_cpu_count(0, CPU_SETSIZE, set)

_ROVE_C void __rove_cpu_assign(size_t, cpu_set_t *, int);
_ROVE_C int __rove_cpu_count(size_t, size_t, const cpu_set_t *);
_ROVE_C int sched_getaffinity(pid_t, size_t, cpu_set_t *);
_ROVE_C int sched_setaffinity(pid_t, size_t, const cpu_set_t *);
_ROVE_C int sched_getcpu(void);
#endif
#endif
