// elastic
// env: OMP_SCHEDULE=static,5
// redividable: 8
/* Loops that are re-divided as cores come and go keep their reductions and lastprivate values. */
#include "check.h"
#include <omp.h>
#include <string.h>

enum { COUNT = 30000 };
static unsigned char visits[COUNT];

static uint64_t scramble(uint64_t value) {
    for (int round = 0; round < 100; round++)
        value = (value ^ value >> 29) * 0x9e3779b97f4a7c15;
    return value;
}

#define LOOP(name, Type, ...)                                                                      \
    static void name(Type count, uint64_t expected) {                                              \
        uint64_t sum = 7, last = 0, buckets[4] = {0};                                              \
        PRAGMA(omp parallel for reduction(+ : sum, buckets) lastprivate(last) __VA_ARGS__)         \
        for (Type i = 0; i < count; i++) {                                                         \
            last = scramble(i);                                                                    \
            sum += last, buckets[i % 4]++, visits[i]++;                                            \
        }                                                                                          \
        CHECK(sum == expected + 7 && buckets[3] == count / 4);                                     \
        CHECK(count == 0 || last == scramble(count - 1));                                          \
        for (Type i = 0; i < count; i++)                                                           \
            CHECK(visits[i]-- == 1);                                                               \
    }
LOOP(by_default, int, )
LOOP(by_static_chunks, unsigned, schedule(static, 3))
LOOP(by_dynamic, int64_t, schedule(dynamic))
LOOP(by_large_dynamic, uint64_t, schedule(dynamic, 20000))
LOOP(by_guided, int, schedule(guided))
LOOP(by_auto, int, schedule(auto))
LOOP(by_runtime, int, schedule(runtime))

static void sections(void) {
    uint64_t sum = 0, last = 0;
#pragma omp parallel sections reduction(+ : sum) lastprivate(last)
    {
#define SECTION(number) PRAGMA(omp section) { sum += scramble(number); last = number; }
        SECTION(1) SECTION(2) SECTION(3)
    }
    CHECK(sum == scramble(1) + scramble(2) + scramble(3) && last == 3);
}

/* This region keeps its team, whose size is the number of cores when it begins. */
static void team_follows_cores(void) {
    int members = 0, size = 0;
#pragma omp parallel reduction(+ : members)
    {
        members++;
        work(2000);
#pragma omp single
        size = omp_get_num_threads();
    }
    CHECK(members == size && size <= 4 && omp_get_max_threads() == 64 && omp_get_dynamic());
}

int main(void) {
    /* Many short runs come first, so that the long ones follow timings that said not to slice. */
    for (int round = 0; round < 42; round++) {
        int count = round < 40 ? round * 7 : COUNT;
        uint64_t expected = 0;
        for (int i = 0; i < count; i++)
            expected += scramble(i);
        by_default(count, expected);
        by_static_chunks(count, expected);
        by_dynamic(count, expected);
        by_large_dynamic(count, expected);
        by_guided(count, expected);
        by_auto(count, expected);
        by_runtime(count, expected);
        sections();
        team_follows_cores();
    }
}
