/* The host's OpenMP calls, and what the trampolines share. These imports never change: modules
 * that were built with them must run on every later release. */
#ifndef ROVE_OPENMP_HOST_H
#define ROVE_OPENMP_HOST_H

#include <omp.h>
#include <stdbool.h>
#include <stdint.h>

#define HOST(name) __attribute__((import_module("rove_v1"), import_name("omp_" #name))) __rove_host_##name
#define host(name) __rove_host_##name

/* What clang passes to say where a construct is. Its thread argument, `gtid`, is always 0 here. */
typedef const struct location {
    int32_t reserved, flags;
} location;

/* What to do next: a tag in the low three bits, and a pointer in the others. */
typedef uintptr_t action;
enum { DONE, CANCELLED, RUN_REGION, RUN_TASK, DISCARD_TASK, SPAWN_WORKER, ACTION_TAG = 7 };

enum fork_kind { PARALLEL, SERIALIZED, LEAGUE };
void HOST(request)(uint32_t size, uint32_t thread_limit);
void HOST(fork)(enum fork_kind kind, const void *closure, location *where);
void HOST(serve)(void);
action HOST(advance)(void);

action HOST(barrier)(void);
int HOST(single)(void);
/* For the job's profile: whether the thread is in a block that it runs for the whole team, or is about
 * to take its share of such blocks from a static loop. */
enum solitude { WITH_TEAM, IN_BLOCK, IN_SECTIONS };
void HOST(alone)(enum solitude solitude);
/* These time one run of a critical block, which stands for the `untimed` runs before it too. The
 * answer is how many to leave untimed next. */
void HOST(begin_critical)(void);
int HOST(end_critical)(int untimed);
void *HOST(broadcast)(void *data);
void HOST(begin_reduction)(void);
void HOST(end_reduction)(void);
/* Constructs are numbered as clang does: parallel, for, sections, taskgroup, from 1. */
int HOST(cancel)(int construct);
int HOST(is_cancelled)(int construct);

/* Iterations `base + start` up to, but without, `base + end`. */
struct chunk {
    uint64_t base, start, end, stride;
    uint32_t has_last, is_slice;
};
/* A dispatched loop's kind is an `omp_sched_t` or RUNTIME_SCHEDULE, plus ORDERED_LOOP. */
enum { RUNTIME_SCHEDULE = 0, ORDERED_LOOP = 8 };
void HOST(static_loop)(uint64_t count, uint64_t chunk_size, struct chunk *share);
void HOST(distribute)(uint64_t count, uint64_t chunk_size, struct chunk *share);
void HOST(end_slice)(void);
void HOST(begin_dispatch)(uint32_t kind, uint64_t base, uint64_t count, uint64_t chunk_size);
int HOST(next_chunk)(struct chunk *next);
void HOST(begin_ordered)(void);
void HOST(end_ordered)(void);
void HOST(end_ordered_iteration)(void);
void HOST(begin_doacross)(const uint64_t *extents, uint32_t depth);
void HOST(await_iteration)(const int64_t *iteration);
void HOST(post_iteration)(const int64_t *iteration);
void HOST(end_doacross)(void);

/* As clang lays it out. `flags` is 1 for `in`, has 0x80 for all memory, and else means a write. */
struct dependence {
    uintptr_t address;
    size_t length;
    uint8_t flags;
};
enum { SUBMIT_FINAL = 1, SUBMIT_UNDEFERRED = 2 };
action HOST(submit)(void *task, uint32_t flags, const struct dependence *list, uint32_t count);
uint32_t HOST(end_task)(int detached);
void HOST(fulfil)(uint32_t task);
action HOST(await_children)(void);
action HOST(await_dependences)(const struct dependence *list, uint32_t count);
action HOST(yield_task)(void);
void HOST(begin_group)(void);
action HOST(end_group)(void);
void *HOST(group_reductions)(void *replacement);

enum property {
    THREAD_NUMBER,
    TEAM_SIZE,
    MAX_THREADS,
    PROCESSORS,
    DYNAMIC,
    MAX_ACTIVE_LEVELS,
    SUPPORTED_ACTIVE_LEVELS,
    LEVEL,
    ACTIVE_LEVEL,
    ANCESTOR_THREAD_NUMBER,
    ANCESTOR_TEAM_SIZE,
    SCHEDULE_KIND,
    SCHEDULE_CHUNK,
    THREAD_LIMIT,
    CANCELLATION,
    IN_FINAL,
    IN_EXPLICIT_TASK,
    CURRENT_TASK,
    MAX_TASK_PRIORITY,
    LEAGUE_NUMBER,
    LEAGUE_SIZE,
    MAX_LEAGUE_SIZE,
    LEAGUE_THREAD_LIMIT,
    DEFAULT_DEVICE,
    DEFAULT_ALLOCATOR,
    STACK_SIZE,
    /* The traits in OMP_ALLOCATOR. The fallback counts from omp_atv_default_mem_fb. */
    ALLOCATOR_ALIGNMENT,
    ALLOCATOR_POOL_SIZE,
    ALLOCATOR_FALLBACK,
};
int HOST(get)(enum property property, int level);
void HOST(set)(enum property property, int value);
/* Apart from `get`, so that a module's imports show whether the program asks about its team. */
int HOST(thread_number)(void);
int HOST(team_size)(void);
/* Writes what fits of the text for omp_display_env, and returns its whole length. */
size_t HOST(describe_environment)(char *text, size_t size);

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
