// env: OMP_SCHEDULE=guided,3
/* Every schedule with every type of loop variable. */
#include "check.h"
#include <omp.h>
#include <string.h>

enum { MOST = 200 };
static int visits[MOST], owner[MOST];

static void visit(int index) {
    work(20);
#pragma omp atomic
    visits[index]++;
    owner[index] = omp_get_thread_num();
}

static void each_was_visited_once(int count) {
    for (int index = 0; index < MOST; index++)
        CHECK(visits[index] == (index < count));
    memset(visits, 0, sizeof visits);
}

#define LOOPS(Type, first, ...)                                                  \
    {                                                                            \
        Type begin = first, end = begin + 3 * (Type)count, last = 1;             \
        PRAGMA(omp parallel for lastprivate(last) schedule(__VA_ARGS__))         \
        for (Type i = begin; i < end; i += 3)                                    \
            visit((i - begin) / 3), last = i;                                    \
        each_was_visited_once(count);                                            \
        CHECK(count == 0 || last == end - 3);                                    \
        PRAGMA(omp parallel for schedule(__VA_ARGS__))                           \
        for (Type i = end; i > begin; i -= 3)                                    \
            visit((end - i) / 3);                                                \
        each_was_visited_once(count);                                            \
    }

#define EVERY_TYPE(...)                            \
    LOOPS(int32_t, -100, __VA_ARGS__)              \
    LOOPS(uint32_t, 4294960000u, __VA_ARGS__)      \
    LOOPS(int64_t, -(1ll << 40), __VA_ARGS__)      \
    LOOPS(uint64_t, 1ull << 63, __VA_ARGS__)

static void every_schedule(int count) {
    EVERY_TYPE(static)
    EVERY_TYPE(static, 5)
    EVERY_TYPE(dynamic)
    EVERY_TYPE(nonmonotonic : dynamic, 7)
    EVERY_TYPE(guided)
    EVERY_TYPE(monotonic : guided, 4)
    EVERY_TYPE(auto)
    EVERY_TYPE(runtime)
}

static void static_chunks_go_round(void) {
    omp_set_schedule(omp_sched_static, 5);
#pragma omp parallel for schedule(runtime)
    for (int i = 0; i < 103; i++)
        visit(i);
    each_was_visited_once(103);
    for (int i = 0; i < 103; i++)
        CHECK(owner[i] == i / 5 % 4);
#pragma omp parallel for simd schedule(simd : static, 4)
    for (int i = 0; i < 103; i++)
        visits[i]++;
    each_was_visited_once(103);
}

/* Thread 0 is late, so the others get as far ahead as they may. */
static void loops_without_barriers_do_not_mix(void) {
#pragma omp parallel
    {
        work(omp_get_thread_num() == 0 ? 100000 : 0);
        for (int loop = 0; loop < 40; loop++) {
#pragma omp for schedule(dynamic) nowait
            for (int i = 0; i < 5; i++)
                visit(5 * loop + i);
        }
    }
    each_was_visited_once(200);
}

static void collapsed_and_linear(void) {
    int i, j, step = 10;
#pragma omp parallel for collapse(2) schedule(dynamic, 3) lastprivate(i, j)
    for (i = 0; i < 13; i++)
        for (j = 0; j < 11; j++)
            visit(11 * i + j);
    each_was_visited_once(143);
    CHECK(i == 13 && j == 11);
#pragma omp parallel for linear(step : 2)
    for (int k = 0; k < 50; k++) {
        CHECK(step == 10 + 2 * k);
        step += 2;
    }
    CHECK(step == 110);
}

/* More iterations than 32 bits count, and chunks that end at a type's largest value. */
static void huge_loops(void) {
    uint64_t total = 0;
#pragma omp parallel for reduction(+ : total) schedule(guided)
    for (uint64_t i = 0; i < 1ull << 34; i++)
        total++;
#pragma omp parallel for reduction(+ : total) schedule(dynamic, 1 << 30)
    for (uint32_t i = 0; i < UINT32_MAX; i++)
        total++;
#pragma omp parallel for reduction(+ : total)
    for (int32_t i = 0; i < INT32_MAX; i++)
        total++;
#pragma omp parallel for reduction(+ : total) schedule(static, 1000000)
    for (int32_t i = 0; i < INT32_MAX; i++)
        total++;
    CHECK(total == (1ull << 34) + UINT32_MAX + 2ull * INT32_MAX);
}

int main(void) {
    omp_sched_t kind;
    int chunk, counts[] = {0, 1, 3, 4, 5, 23, 199};
    omp_get_schedule(&kind, &chunk);
    CHECK(kind == omp_sched_guided && chunk == 3);
    huge_loops();
    for (int round = 0; round < 16; round++) {
        for (int index = 0; index < 7; index++)
            every_schedule(counts[index]);
        static_chunks_go_round();
        loops_without_barriers_do_not_mix();
        collapsed_and_linear();
        omp_set_schedule(omp_sched_static + round % 4, round % 3);
    }
}
