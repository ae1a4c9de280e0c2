/* Critical sections, locks, and atomics of every width. */
#include "check.h"
#include <omp.h>

enum { ROUNDS = 1500, TOTAL = 4 * ROUNDS };

static int unnamed, named, locked, tested, nested;
static omp_lock_t lock, polled;
static omp_nest_lock_t nest;

static void descend(int depth) {
    if (depth % 2)
        omp_set_nest_lock(&nest);
    else
        CHECK(omp_test_nest_lock(&nest) == depth);
    if (depth < 4)
        descend(depth + 1);
    else
        slowly_increment(&nested);
    omp_unset_nest_lock(&nest);
}

#define ATOMIC_SUM(Type)                              \
    {                                                 \
        Type sum = 0;                                 \
        PRAGMA(omp parallel for schedule(static, 1))  \
        for (int i = 0; i < TOTAL; i++) {             \
            PRAGMA(omp atomic) sum += 1;              \
        }                                             \
        Type seen;                                    \
        PRAGMA(omp atomic read) seen = sum;           \
        CHECK(seen == (Type)TOTAL);                   \
        PRAGMA(omp atomic write seq_cst) sum = 3;     \
        PRAGMA(omp atomic capture) { seen = sum; sum = 5; } \
        CHECK(seen == 3 && sum == 5);                 \
    }

static void atomics(void) {
    ATOMIC_SUM(uint8_t) ATOMIC_SUM(int16_t) ATOMIC_SUM(int32_t) ATOMIC_SUM(int64_t) ATOMIC_SUM(__int128)
    ATOMIC_SUM(float) ATOMIC_SUM(double) ATOMIC_SUM(long double)
    ATOMIC_SUM(_Complex float) ATOMIC_SUM(_Complex double) ATOMIC_SUM(_Complex long double)
    static char taken[TOTAL];
    int next = 0, most = 0;
#pragma omp parallel for
    for (int i = 0; i < TOTAL; i++) {
        int ticket;
#pragma omp atomic capture
        ticket = next++;
        CHECK(taken[ticket]++ == 0);
#pragma omp atomic compare
        if (most < ticket) { most = ticket; }
    }
    CHECK(most == TOTAL - 1);
}

int main(void) {
    omp_init_lock(&lock);
    omp_init_lock_with_hint(&polled, omp_sync_hint_contended);
    omp_init_nest_lock(&nest);
#pragma omp parallel
    for (int round = 0; round < ROUNDS; round++) {
#pragma omp critical
        {
            slowly_increment(&unnamed);
#pragma omp critical(inner) hint(omp_sync_hint_contended)
            slowly_increment(&named);
        }
#pragma omp critical(inner) hint(omp_sync_hint_contended)
        slowly_increment(&named);
        omp_set_lock(&lock);
        slowly_increment(&locked);
        omp_unset_lock(&lock);
        while (!omp_test_lock(&polled)) {}
        slowly_increment(&tested);
        omp_unset_lock(&polled);
        descend(1);
    }
    CHECK(unnamed == TOTAL && named == 2 * TOTAL && locked == TOTAL && tested == TOTAL && nested == TOTAL);

    /* A nested lock is its task's, so another task on the same thread cannot take it. */
    omp_set_nest_lock(&nest);
#pragma omp task if (0)
    CHECK(omp_test_nest_lock(&nest) == 0);
    omp_unset_nest_lock(&nest);
    omp_destroy_nest_lock(&nest);
    omp_destroy_lock(&lock);
    atomics();
}
