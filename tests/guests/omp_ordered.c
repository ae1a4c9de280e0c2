/* Ordered blocks and doacross loops. */
#include "check.h"
#include <omp.h>
#include <string.h>

#define ORDERED(Type, ...)                                          \
    {                                                               \
        Type next = 0;                                              \
        PRAGMA(omp parallel for ordered schedule(__VA_ARGS__))      \
        for (Type i = 0; i < 60; i++) {                             \
            work(i * 37 % 200);                                     \
            if (i % 3 != 1) {                                       \
                PRAGMA(omp ordered) {                               \
                    CHECK(i == next);                               \
                    next += i % 3 == 0 ? 2 : 1;                     \
                }                                                   \
            }                                                       \
        }                                                           \
        CHECK(next == 60);                                          \
    }

enum { ROWS = 18, COLUMNS = 13 };
static uint32_t grid[ROWS][COLUMNS + 1], expected[ROWS][COLUMNS + 1];

static void relax(uint32_t cells[][COLUMNS + 1], int i, int j) {
    work(50);
    cells[i][j] = 1 + 3 * cells[i - 1][j] + 5 * cells[i][j - 1] + 7 * cells[i - 1][j + 1];
}

/* The last column's sink, (i - 1, j + 1), lies outside the nest and must not be waited for. */
#define WAVEFRONT(...)                                                                                 \
    memset(grid, 0, sizeof grid);                                                                      \
    PRAGMA(omp parallel for ordered(2) __VA_ARGS__)                                                    \
    for (int i = 1; i < ROWS; i++)                                                                     \
        for (int j = 1; j < COLUMNS; j++) {                                                            \
            PRAGMA(omp ordered depend(sink : i - 1, j) depend(sink : i, j - 1) depend(sink : i - 1, j + 1)) \
            relax(grid, i, j);                                                                         \
            PRAGMA(omp ordered depend(source))                                                         \
        }                                                                                              \
    CHECK(memcmp(grid, expected, sizeof grid) == 0);

static void chain_downwards(void) {
    int chain[41] = {[40] = 1};
#pragma omp parallel for ordered(1) schedule(dynamic)
    for (int i = 38; i >= 0; i -= 2) {
#pragma omp ordered depend(sink : i + 2)
        chain[i] = chain[i + 2] + 1;
#pragma omp ordered depend(source)
    }
    CHECK(chain[0] == 21);
}

int main(void) {
    for (int i = 1; i < ROWS; i++)
        for (int j = 1; j < COLUMNS; j++)
            relax(expected, i, j);
    for (int round = 0; round < 60; round++) {
        ORDERED(int, static)
        ORDERED(unsigned, static, 2)
        ORDERED(int64_t, dynamic)
        ORDERED(uint64_t, dynamic, 4)
        ORDERED(int, guided)
        ORDERED(int, runtime)
        ORDERED(int, auto)
        WAVEFRONT(schedule(static, 1))
        WAVEFRONT(schedule(dynamic))
        WAVEFRONT(collapse(2) schedule(dynamic, 5))
        chain_downwards();
    }
}
