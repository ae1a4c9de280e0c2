/* Atomic operations that WebAssembly lacks: on `long double`, complex numbers, 128-bit integers
 * and structures. Each holds a lock that is chosen by the object's address. */
#include "host.h"

#include <string.h>

enum { STRIPES = 64 };
static struct {
    _Alignas(64) int state;
} stripes[STRIPES];

static int *lock(const void *object) {
    int *state = &stripes[(uintptr_t)object / 16 % STRIPES].state;
    __rove_omp_lock(state);
    return state;
}

/* Clang reserves these names for its builtins, so C code can define them only by label. */
void load(size_t size, void *object, void *value, int order) __asm__("__atomic_load");
void store(size_t size, void *object, void *value, int order) __asm__("__atomic_store");
void swap(size_t size, void *object, void *desired, void *old, int order) __asm__("__atomic_exchange");
bool compare_exchange(size_t size, void *object, void *expected, void *desired, int success, int failure)
    __asm__("__atomic_compare_exchange");
bool is_lock_free(size_t size, void *object) __asm__("__atomic_is_lock_free");

/* Either of `desired` and `old` may be null. */
static void exchange(size_t size, void *object, const void *desired, void *old) {
    int *held = lock(object);
    if (old)
        memcpy(old, object, size);
    if (desired)
        memcpy(object, desired, size);
    __rove_omp_unlock(held);
}

void load(size_t size, void *object, void *value, int order) { exchange(size, object, NULL, value); }
void store(size_t size, void *object, void *value, int order) { exchange(size, object, value, NULL); }
void swap(size_t size, void *object, void *desired, void *old, int order) { exchange(size, object, desired, old); }

bool compare_exchange(size_t size, void *object, void *expected, void *desired, int success, int failure) {
    int *held = lock(object);
    bool equal = memcmp(object, expected, size) == 0;
    memcpy(equal ? object : expected, equal ? desired : object, size);
    __rove_omp_unlock(held);
    return equal;
}

bool is_lock_free(size_t size, void *object) {
    return size <= 8 && __builtin_popcountl(size) == 1 && (uintptr_t)object % size == 0;
}

typedef unsigned __int128 wide;

wide __atomic_load_16(wide *object, int order) {
    wide value;
    exchange(sizeof value, object, NULL, &value);
    return value;
}

void __atomic_store_16(wide *object, wide value, int order) { exchange(sizeof value, object, &value, NULL); }

bool __atomic_compare_exchange_16(wide *object, wide *expected, wide desired, int success, int failure) {
    return compare_exchange(sizeof desired, object, expected, &desired, success, failure);
}

#define UPDATE(name, result)                          \
    wide name(wide *object, wide value, int order) { \
        int *held = lock(object);                     \
        wide old = *object;                           \
        *object = result;                             \
        __rove_omp_unlock(held);                      \
        return old;                                   \
    }
UPDATE(__atomic_exchange_16, value)
UPDATE(__atomic_fetch_add_16, old + value)
UPDATE(__atomic_fetch_sub_16, old - value)
UPDATE(__atomic_fetch_and_16, old & value)
UPDATE(__atomic_fetch_or_16, old | value)
UPDATE(__atomic_fetch_xor_16, old ^ value)
UPDATE(__atomic_fetch_nand_16, ~(old & value))
