/* What the guests share. Each checks its own results, and exits with 1 at the first wrong one. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define CHECK(condition)                                                    \
    do {                                                                    \
        if (!(condition)) {                                                 \
            fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, #condition); \
            exit(1);                                                        \
        }                                                                   \
    } while (0)

#define PRAGMA(text) _Pragma(#text)

/* Takes about two nanoseconds a step, so that pauses land inside the construct around it. */
static inline uint32_t work(uint32_t steps) {
    volatile uint32_t state = steps;
    for (uint32_t step = 0; step < steps; step++)
        state = state * 1664525 + 1013904223;
    return state;
}

/* An increment that loses updates unless it has exclusion. */
static inline void slowly_increment(volatile int *counter) {
    int before = *counter;
    work(200);
    *counter = before + 1;
}
