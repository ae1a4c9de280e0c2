/* Parallel regions, leagues, and the constructs that synchronize a team. */
#include "../linux/thread.h"
#include "host.h"

#include <pthread.h>
#include <sched.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

void __rove_omp_invoke(void (*region)(void), int32_t *gtid, int32_t *btid, int argc, void **argv);

struct closure {
    _Alignas(ACTION_TAG + 1) void (*body)(void);
    int argc;
    void **argv;
};

void __rove_omp_fail(const char *message) {
    fprintf(stderr, "OpenMP: %s\n", message);
    abort();
}

void *__rove_omp_allocate(size_t size) {
    void *memory = malloc(size);
    if (!memory)
        __rove_omp_fail("out of memory for a task");
    return memory;
}

static void take_part(void);

static void *serve(void *unused) {
    host(serve)();
    take_part();
    return unused;
}

/* Only libc's own pthread_create turns its locks on. */
static void spawn_worker(void) {
    pthread_attr_t attributes;
    pthread_t worker;
    pthread_attr_init(&attributes);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    pthread_attr_setstacksize(&attributes, host(get)(STACK_SIZE, 0));
    if (__rove_create_worker(&worker, &attributes, serve, NULL) != 0)
        __rove_omp_fail("cannot create a thread: there is no memory for its stack, or the job has "
                        "too many; lower --threads or OMP_STACKSIZE, or raise --memory");
}

/* Returns, for a leader only, when its region has ended. */
static void take_part(void) {
    for (action next; (next = host(advance)()) != DONE;) {
        if ((next & ACTION_TAG) == RUN_REGION) {
            const struct closure *closure = (void *)(next - RUN_REGION);
            int32_t thread = 0;
            __rove_omp_invoke(closure->body, &thread, &thread, closure->argc, closure->argv);
        } else if (next == SPAWN_WORKER) {
            spawn_worker();
        } else {
            __rove_omp_run_task(next);
        }
    }
}

/* On this target a va_list is the array of the arguments, and clang passes each as one word. */
#define FORK(name, kind)                                               \
    void name(location *where, int32_t argc, void (*body)(void), ...) { \
        va_list arguments;                                             \
        va_start(arguments, body);                                     \
        struct closure closure = {body, argc, (void **)arguments};     \
        host(fork)(kind, &closure, where);                             \
        take_part();                                                   \
        va_end(arguments);                                             \
    }
FORK(__kmpc_fork_call, PARALLEL)
FORK(__kmpc_fork_teams, LEAGUE)

void __kmpc_serialized_parallel(location *where, int32_t gtid) { host(fork)(SERIALIZED, NULL, where); }
void __kmpc_end_serialized_parallel(location *where, int32_t gtid) { take_part(); }

/* With flang, and with clang's -fopenmp-enable-irbuilder, a region has its variables in one struct. */
void __kmpc_fork_call_if(location *where, int32_t argc, void (*body)(void), int32_t is_parallel, void *variables) {
    if (is_parallel)
        return __kmpc_fork_call(where, argc, body, variables);
    int32_t thread = 0;
    __kmpc_serialized_parallel(where, thread);
    __rove_omp_invoke(body, &thread, &thread, argc, &variables);
    __kmpc_end_serialized_parallel(where, thread);
}

int32_t __kmpc_global_thread_num(location *where) { return 0; }

static uint32_t clause(int32_t value) { return value > 0 ? value : 0; }

void __kmpc_push_num_threads(location *where, int32_t gtid, int32_t threads) {
    host(request)(clause(threads), 0);
}

void __kmpc_push_num_teams(location *where, int32_t gtid, int32_t teams, int32_t thread_limit) {
    host(request)(clause(teams), clause(thread_limit));
}

void __kmpc_push_num_teams_51(location *where, int32_t gtid, int32_t fewest, int32_t most, int32_t thread_limit) {
    __kmpc_push_num_teams(where, gtid, most, thread_limit);
}

void __kmpc_set_thread_limit(location *where, int32_t gtid, int32_t limit) {
    if (limit > 0)
        host(set)(THREAD_LIMIT, limit);
}

/* The standard has proc_bind ignored while threads are not bound, and here they never are. */
void __kmpc_push_proc_bind(location *where, int32_t gtid, int32_t policy) {}

int32_t __kmpc_cancel_barrier(location *where, int32_t gtid) {
    return RUNNING_TASKS(host(barrier)()) == CANCELLED;
}

void __kmpc_barrier(location *where, int32_t gtid) { RUNNING_TASKS(host(barrier)()); }

int32_t __kmpc_cancel(location *where, int32_t gtid, int32_t construct) { return host(cancel)(construct); }

int32_t __kmpc_cancellationpoint(location *where, int32_t gtid, int32_t construct) {
    return host(is_cancelled)(construct);
}

int32_t __kmpc_single(location *where, int32_t gtid) { return host(single)(); }

int32_t __kmpc_masked(location *where, int32_t gtid, int32_t filter) {
    if ((int32_t)host(get)(THREAD_NUMBER, 0) != filter)
        return false;
    host(alone)(IN_BLOCK);
    return true;
}

int32_t __kmpc_master(location *where, int32_t gtid) { return __kmpc_masked(where, gtid, 0); }

void __kmpc_end_single(location *where, int32_t gtid) { host(alone)(WITH_TEAM); }
void __kmpc_end_master(location *where, int32_t gtid) { host(alone)(WITH_TEAM); }
void __kmpc_end_masked(location *where, int32_t gtid) { host(alone)(WITH_TEAM); }

void __kmpc_copyprivate(location *where, int32_t gtid, size_t size, void *data,
                        void (*copy)(void *to, void *from), int32_t ran_single) {
    if (ran_single)
        host(broadcast)(data);
    if (__kmpc_cancel_barrier(where, gtid))
        return;
    if (!ran_single)
        copy(data, host(broadcast)(NULL));
    __kmpc_barrier(where, gtid);
}

/* A thread that flushes is usually waiting for another, which may need this core. */
void __kmpc_flush(location *where) {
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
    sched_yield();
}

/* Answering 1 has the compiled code combine this thread's part into the shared variables. The
 * compiler follows the blocking form with a barrier of its own, so both forms are alike. */
#define REDUCE(begin, end)                                                                       \
    int32_t begin(location *where, int32_t gtid, int32_t count, size_t size, void *data,         \
                  void (*combine)(void *, void *), int *lock) {                                  \
        host(begin_reduction)();                                                                 \
        __rove_omp_lock(lock);                                                                   \
        return 1;                                                                                \
    }                                                                                            \
    void end(location *where, int32_t gtid, int *lock) {                                         \
        __rove_omp_unlock(lock);                                                                 \
        host(end_reduction)();                                                                   \
    }
REDUCE(__kmpc_reduce, __kmpc_end_reduce)
REDUCE(__kmpc_reduce_nowait, __kmpc_end_reduce_nowait)

void __kmpc_error(location *where, int32_t severity, const char *message) {
    enum { WARNING = 1 };
    if (!message)
        message = "an error directive was reached";
    if (severity != WARNING)
        __rove_omp_fail(message);
    fprintf(stderr, "OpenMP: warning: %s\n", message);
}
