/* Locks and critical sections. They are words of guest memory, so the host is called only to wait,
 * and to time a critical block now and then. */
#include "host.h"

#include <sched.h>

enum { FREE, HELD, CONTENDED };
enum { SPINS = 200 };

static bool replace(int *state, int expected, int desired) {
    return __atomic_compare_exchange_n(state, &expected, desired, false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);
}

static bool try_lock(int *state) { return replace(state, FREE, HELD); }

void __rove_omp_lock(int *state) {
    if (try_lock(state))
        return;
    for (int spin = 0; spin < SPINS; spin++)
        if (__atomic_load_n(state, __ATOMIC_SEQ_CST) == FREE && try_lock(state))
            return;
    while (__atomic_exchange_n(state, CONTENDED, __ATOMIC_SEQ_CST) != FREE)
        __builtin_wasm_memory_atomic_wait32(state, CONTENDED, -1);
}

void __rove_omp_unlock(int *state) {
    if (__atomic_exchange_n(state, FREE, __ATOMIC_SEQ_CST) == CONTENDED)
        __builtin_wasm_memory_atomic_notify(state, 1);
}

/* Clang gives each name eight words that start as zero. The lock guards the others. */
struct critical {
    int state, untimed, untimed_left;
};

void __kmpc_critical(location *where, int32_t gtid, struct critical *name) {
    __rove_omp_lock(&name->state);
    if (name->untimed_left == 0)
        host(begin_critical)();
}

void __kmpc_critical_with_hint(location *where, int32_t gtid, struct critical *name, uint32_t hint) {
    __kmpc_critical(where, gtid, name);
}

void __kmpc_end_critical(location *where, int32_t gtid, struct critical *name) {
    if (name->untimed_left-- == 0)
        name->untimed_left = name->untimed = host(end_critical)(name->untimed);
    __rove_omp_unlock(&name->state);
}

void omp_init_lock(omp_lock_t *lock) { lock->state = FREE; }
void omp_init_lock_with_hint(omp_lock_t *lock, omp_sync_hint_t hint) { omp_init_lock(lock); }
void omp_destroy_lock(omp_lock_t *lock) {}
void omp_set_lock(omp_lock_t *lock) { __rove_omp_lock(&lock->state); }
void omp_unset_lock(omp_lock_t *lock) { __rove_omp_unlock(&lock->state); }

/* A caller that fails will probably try again, and the holder may need this core. */
static bool yield_unless(bool has_lock) {
    if (!has_lock)
        sched_yield();
    return has_lock;
}

int omp_test_lock(omp_lock_t *lock) { return yield_unless(try_lock(&lock->state)); }

/* A nested lock belongs to a task, not to a thread. Its state is the owner's number above this bit, or
 * FREE. So it needs only its first 8 bytes, which are all that it has in Fortran. */
enum { HAS_WAITERS = 1 };

static int this_task(void) { return (host(get)(CURRENT_TASK, 0) + 1) << 1; }

static bool owns_or_takes(omp_nest_lock_t *lock, int task) {
    int seen = __atomic_load_n(&lock->state, __ATOMIC_SEQ_CST);
    return seen == FREE ? replace(&lock->state, FREE, task) : (seen & ~HAS_WAITERS) == task;
}

void omp_init_nest_lock(omp_nest_lock_t *lock) { lock->state = FREE, lock->depth = 0; }
void omp_init_nest_lock_with_hint(omp_nest_lock_t *lock, omp_sync_hint_t hint) { omp_init_nest_lock(lock); }
void omp_destroy_nest_lock(omp_nest_lock_t *lock) {}

void omp_set_nest_lock(omp_nest_lock_t *lock) {
    int task = this_task();
    bool is_owner = owns_or_takes(lock, task);
    for (int spin = 0; !is_owner && spin < SPINS; spin++)
        is_owner = owns_or_takes(lock, task);
    while (!is_owner) {
        int seen = __atomic_load_n(&lock->state, __ATOMIC_SEQ_CST);
        if (seen == FREE)
            is_owner = replace(&lock->state, FREE, task | HAS_WAITERS);
        else if (replace(&lock->state, seen, seen | HAS_WAITERS))
            __builtin_wasm_memory_atomic_wait32(&lock->state, seen | HAS_WAITERS, -1);
    }
    lock->depth++;
}

int omp_test_nest_lock(omp_nest_lock_t *lock) {
    return yield_unless(owns_or_takes(lock, this_task())) ? ++lock->depth : 0;
}

void omp_unset_nest_lock(omp_nest_lock_t *lock) {
    if (--lock->depth == 0 && __atomic_exchange_n(&lock->state, FREE, __ATOMIC_SEQ_CST) & HAS_WAITERS)
        __builtin_wasm_memory_atomic_notify(&lock->state, 1);
}
