/* Task groups and their reductions. Each thread has a copy of each item, made when it first asks. */
#include "host.h"

#include <stdlib.h>
#include <string.h>

/* As clang lays it out. */
struct item {
    void *shared, *original;
    size_t size;
    void (*initialize)(void *copy, void *original);
    void (*destroy)(void *copy);
    void (*combine)(void *into, void *copy);
    uint32_t flags;
};

struct reductions {
    struct reductions *outer;
    /* How many groups were open on the owning thread when it made this, itself included. */
    int *owner, depth;
    int threads, count;
    /* `count` rows of `threads`. */
    void **copies;
    struct item items[];
};

static _Thread_local int open_groups;

void __kmpc_taskgroup(location *where, int32_t gtid) {
    open_groups++;
    host(begin_group)();
}

static void combine(struct reductions *list) {
    for (int index = 0; index < list->count; index++) {
        struct item *item = &list->items[index];
        for (int thread = 0; thread < list->threads; thread++) {
            void *copy = list->copies[index * list->threads + thread];
            if (!copy)
                continue;
            item->combine(item->shared, copy);
            if (item->destroy)
                item->destroy(copy);
            free(copy);
        }
    }
    free(list);
}

void __kmpc_end_taskgroup(location *where, int32_t gtid) {
    struct reductions *list = host(group_reductions)(NULL);
    bool is_own = list && list->owner == &open_groups && list->depth == open_groups;
    RUNNING_TASKS(host(end_group)());
    open_groups--;
    if (is_own)
        combine(list);
}

struct reductions *__kmpc_taskred_init(int32_t gtid, int32_t count, const struct item *items) {
    int threads = host(get)(TEAM_SIZE, 0);
    size_t items_size = count * sizeof *items, copies_size = count * threads * sizeof(void *);
    struct reductions *list = __rove_omp_allocate(sizeof *list + items_size + copies_size);
    *list = (struct reductions){.owner = &open_groups, .depth = open_groups, .threads = threads, .count = count};
    memcpy(list->items, items, items_size);
    list->copies = memset(&list->items[count], 0, copies_size);
    list->outer = host(group_reductions)(list);
    return list;
}

/* A task names an item by the variable itself, or by the copy that its parent task was given. */
static bool names(struct reductions *list, int index, void *address) {
    if (address == list->items[index].shared)
        return true;
    for (int thread = 0; thread < list->threads; thread++)
        if (address == __atomic_load_n(&list->copies[index * list->threads + thread], __ATOMIC_SEQ_CST))
            return true;
    return false;
}

static void *own_copy(struct reductions *list, int index) {
    struct item *item = &list->items[index];
    void **slot = &list->copies[index * list->threads + host(get)(THREAD_NUMBER, 0)];
    if (!*slot) {
        /* A whole cache line, since each thread writes its copy all the time. */
        size_t size = item->size + 64;
        void *copy = memset(__rove_omp_allocate(size), 0, size);
        if (item->initialize)
            item->initialize(copy, item->original ? item->original : item->shared);
        __atomic_store_n(slot, copy, __ATOMIC_SEQ_CST);
    }
    return *slot;
}

void *__kmpc_task_reduction_get_th_data(int32_t gtid, struct reductions *list, void *address) {
    for (list = list ? list : host(group_reductions)(NULL); list; list = list->outer)
        for (int index = 0; index < list->count; index++)
            if (names(list, index, address))
                return own_copy(list, index);
    __rove_omp_fail("in_reduction names a variable that no enclosing construct reduces");
}

/* For `reduction(task, ...)`: a thread's tasks reduce into that thread's private variable. */
struct reductions *__kmpc_taskred_modifier_init(location *where, int32_t gtid, int32_t is_worksharing,
                                                int32_t count, const struct item *items) {
    __kmpc_taskgroup(where, gtid);
    return __kmpc_taskred_init(gtid, count, items);
}

void __kmpc_task_reduction_modifier_fini(location *where, int32_t gtid, int32_t is_worksharing) {
    __kmpc_end_taskgroup(where, gtid);
}
