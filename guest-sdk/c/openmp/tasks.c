/* Explicit tasks and taskloops. A task's data lives here; when and where it runs is the host's. */
#include "host.h"

#include <sched.h>
#include <stdlib.h>
#include <string.h>

/* As clang lays it out. Private copies follow it. */
typedef struct task {
    void *shareds;
    int32_t (*body)(int32_t gtid, struct task *task);
    int32_t part;
    int32_t (*destroy)(int32_t gtid, struct task *task);
    int32_t priority;
} task;

enum { FINAL = 2, HAS_DESTRUCTORS = 8 };

/* A detached task ends when both its body has ended and its event has been fulfilled. */
struct event {
    int outstanding;
    uint32_t task;
};

/* Lies just before its task. */
struct header {
    _Alignas(16) size_t size;
    uint8_t flags;
    bool started;
    /* An untied task has submitted itself, to go on with its next part. */
    bool has_next_part;
    struct event *event;
    struct header *next_free;
};

static struct header *header_of(task *task) { return (struct header *)task - 1; }

/* Most tasks are small and brief, so each thread keeps some blocks back from malloc and its lock. */
enum { BLOCK_SIZE = 256, KEPT_BLOCKS = 512 };
static _Thread_local struct header *free_blocks;
static _Thread_local int free_block_count;

static struct header *take_block(size_t size) {
    struct header *block = free_blocks;
    if (size > BLOCK_SIZE || !block)
        return __rove_omp_allocate(size > BLOCK_SIZE ? size : BLOCK_SIZE);
    free_blocks = block->next_free;
    free_block_count--;
    return block;
}

static void destroy(task *task) {
    struct header *block = header_of(task);
    if (block->flags & HAS_DESTRUCTORS)
        task->destroy(0, task);
    if (block->size > BLOCK_SIZE || free_block_count == KEPT_BLOCKS)
        return free(block);
    block->next_free = free_blocks;
    free_blocks = block;
    free_block_count++;
}

task *__kmpc_omp_task_alloc(location *where, int32_t gtid, int32_t flags, size_t task_size,
                            size_t shareds_size, int32_t (*body)(int32_t, task *)) {
    /* Flang's code for copying a task takes it that the shared variables follow at the next word. */
    size_t shareds_offset = (task_size + 7) & ~7, size = sizeof(struct header) + shareds_offset + shareds_size;
    struct header *block = take_block(size);
    *block = (struct header){.size = size, .flags = flags};
    task *made = (task *)(block + 1);
    made->shareds = shareds_size ? (char *)made + shareds_offset : NULL;
    made->body = body;
    made->part = 0;
    return made;
}

task *__kmpc_omp_target_task_alloc(location *where, int32_t gtid, int32_t flags, size_t task_size,
                                   size_t shareds_size, int32_t (*body)(int32_t, task *), int64_t device) {
    return __kmpc_omp_task_alloc(where, gtid, flags, task_size, shareds_size, body);
}

void omp_fulfill_event(omp_event_handle_t handle) {
    struct event *event = (struct event *)handle;
    if (__atomic_sub_fetch(&event->outstanding, 1, __ATOMIC_SEQ_CST) == 0) {
        host(fulfil)(event->task);
        free(event);
    }
}

struct event *__kmpc_task_allow_completion_event(location *where, int32_t gtid, task *task) {
    struct event *event = __rove_omp_allocate(sizeof *event);
    event->outstanding = 2;
    return header_of(task)->event = event;
}

static void finish(task *task) {
    struct header *header = header_of(task);
    while (header->has_next_part) {
        header->has_next_part = false;
        task->body(0, task);
    }
    struct event *event = header->event;
    destroy(task);
    uint32_t ended = host(end_task)(event != NULL);
    if (event) {
        event->task = ended;
        omp_fulfill_event((omp_event_handle_t)event);
    }
}

void __rove_omp_run_task(action next) {
    task *task = (void *)(next & ~ACTION_TAG);
    header_of(task)->started = true;
    header_of(task)->has_next_part = (next & ACTION_TAG) == RUN_TASK;
    finish(task);
}

static action submit(task *task, uint32_t flags, const struct dependence *list, uint32_t count) {
    return host(submit)(task, flags | (header_of(task)->flags & FINAL ? SUBMIT_FINAL : 0), list, count);
}

static void submit_or_run(task *task, uint32_t flags, const struct dependence *list, uint32_t count) {
    action next = submit(task, flags, list, count);
    if (next != DONE)
        __rove_omp_run_task(next);
}

int32_t __kmpc_omp_task(location *where, int32_t gtid, task *task) {
    if (header_of(task)->started)
        header_of(task)->has_next_part = true;
    else
        submit_or_run(task, 0, NULL, 0);
    return 0;
}

/* Clang never fills the second list of these two calls. */
int32_t __kmpc_omp_task_with_deps(location *where, int32_t gtid, task *task, int32_t count,
                                  const struct dependence *list, int32_t second_count, void *second) {
    submit_or_run(task, 0, list, count);
    return 0;
}

static int32_t do_nothing(int32_t gtid, task *task) { return 0; }

void __kmpc_omp_taskwait_deps_51(location *where, int32_t gtid, int32_t count, const struct dependence *list,
                                 int32_t second_count, void *second, int32_t nowait) {
    if (nowait)
        submit_or_run(__kmpc_omp_task_alloc(where, gtid, 0, sizeof(task), 0, do_nothing), 0, list, count);
    else
        RUNNING_TASKS(host(await_dependences)(list, count));
}

void __kmpc_omp_wait_deps(location *where, int32_t gtid, int32_t count, const struct dependence *list,
                          int32_t second_count, void *second) {
    __kmpc_omp_taskwait_deps_51(where, gtid, count, list, second_count, second, false);
}

/* The compiled code calls the body of an undeferred task itself, between these two. */
void __kmpc_omp_task_begin_if0(location *where, int32_t gtid, task *task) {
    header_of(task)->started = true;
    submit(task, SUBMIT_UNDEFERRED, NULL, 0);
}

void __kmpc_omp_task_complete_if0(location *where, int32_t gtid, task *task) { finish(task); }

int32_t __kmpc_omp_taskwait(location *where, int32_t gtid) { return RUNNING_TASKS(host(await_children)()); }

int32_t __kmpc_omp_taskyield(location *where, int32_t gtid, int32_t end_part) {
    action next = host(yield_task)();
    if (next == DONE)
        sched_yield();
    else
        __rove_omp_run_task(next);
    return 0;
}

/* The affinity clause is a hint. */
int32_t __kmpc_omp_reg_task_with_affinity(location *where, int32_t gtid, task *task, int32_t count, void *list) {
    return 0;
}

enum { NO_CLAUSE, GRAINSIZE, NUM_TASKS };
enum { TASKS_PER_THREAD = 10 };

static task *copy_of(task *pattern) {
    struct header *block = take_block(header_of(pattern)->size);
    memcpy(block, header_of(pattern), header_of(pattern)->size);
    task *copy = (task *)(block + 1);
    if (pattern->shareds)
        copy->shareds = (char *)copy + ((char *)pattern->shareds - (char *)pattern);
    return copy;
}

/* Clang's loops count upwards by one, and flang's are as they were written. */
static uint64_t iterations(int64_t first, int64_t last, int64_t step) {
    if (step > 0)
        return last < first ? 0 : ((uint64_t)last - first) / step + 1;
    return last > first ? 0 : ((uint64_t)first - last) / -(uint64_t)step + 1;
}

/* `lower` and `upper` point into `pattern`. The compiler puts the loop's task group around this call. */
void __kmpc_taskloop_5(location *where, int32_t gtid, task *pattern, int32_t deferrable, uint64_t *lower,
                       uint64_t *upper, int64_t step, int32_t nogroup, int32_t clause, uint64_t amount,
                       int32_t strict, void (*duplicate)(task *copy, task *pattern, int32_t is_last)) {
    uint64_t count = iterations(*lower, *upper, step);
    if (amount == 0)
        amount = 1;
    uint64_t tasks = clause == NUM_TASKS   ? amount
                     : clause == GRAINSIZE ? count / amount
                                           : (uint64_t)host(get)(TEAM_SIZE, 0) * TASKS_PER_THREAD;
    tasks = tasks == 0 ? 1 : tasks;
    for (uint64_t next = *lower; count > 0; tasks--) {
        uint64_t length = strict && clause == GRAINSIZE ? amount : (count - 1) / tasks + 1;
        length = length < count ? length : count;
        task *piece = copy_of(pattern);
        ptrdiff_t shift = (char *)piece - (char *)pattern;
        *(uint64_t *)((char *)lower + shift) = next;
        *(uint64_t *)((char *)upper + shift) = next + (length - 1) * step;
        next += length * step;
        count -= length;
        if (duplicate)
            duplicate(piece, pattern, count == 0);
        submit_or_run(piece, deferrable ? 0 : SUBMIT_UNDEFERRED, NULL, 0);
    }
    /* Flang has the bounds among the shared variables. Only its task's body frees the private copies. */
    if ((void *)lower == pattern->shareds) {
        *upper = *lower - step;
        pattern->body(0, pattern);
    }
    destroy(pattern);
}

void __kmpc_taskloop(location *where, int32_t gtid, task *pattern, int32_t deferrable, uint64_t *lower,
                     uint64_t *upper, int64_t step, int32_t nogroup, int32_t clause, uint64_t amount,
                     void (*duplicate)(task *, task *, int32_t)) {
    __kmpc_taskloop_5(where, gtid, pattern, deferrable, lower, upper, step, nogroup, clause, amount, false, duplicate);
}
