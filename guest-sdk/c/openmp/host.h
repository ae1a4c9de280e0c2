/* The host's OpenMP calls, and what the trampolines share. */
#ifndef ROVE_OPENMP_HOST_H
#define ROVE_OPENMP_HOST_H

#include <omp.h>
#include <stdbool.h>

#include <__rove_abi_openmp.h>

#define host(name) __rove_host_omp_##name

/* Clang also passes a thread argument, `gtid`, which is always 0 here. */
typedef const struct location location;

/* What to do next: a tag in the low three bits, and a pointer in the others. */
typedef size_t action;

/* Runs or discards the task that `next` names, and ends it. */
void __rove_omp_run_task(action next);

/* Repeats a host call, running each task that it hands out. Yields the call's last answer. */
#define RUNNING_TASKS(call)                 \
    __extension__({                         \
        action next_;                       \
        while ((next_ = (call)) > CANCELLED) \
            __rove_omp_run_task(next_);     \
        next_;                              \
    })

/* A mutex in one word that starts as zero. */
void __rove_omp_lock(int *state);
void __rove_omp_unlock(int *state);

_Noreturn void __rove_omp_fail(const char *message);
void *__rove_omp_allocate(size_t size);

#endif
