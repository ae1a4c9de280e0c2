// says: feenableexcept has failed
/* Each thread has its own rounding mode and flags, whoever else uses its core and wherever it moves. */
#define _GNU_SOURCE
#include "check.h"
#include <fenv.h>
#include <float.h>
#include <math.h>
#include <pthread.h>
#include <sched.h>

static const struct way {
    int mode, flags;
    double tenth, minus_tenth, rounded;
} WAYS[] = {
    {FE_TONEAREST, 0, 0x1.999999999999ap-4, -0x1.999999999999ap-4, 2},
    {FE_UPWARD, FE_OVERFLOW, 0x1.999999999999ap-4, -0x1.9999999999999p-4, 3},
    {FE_DOWNWARD, FE_INVALID, 0x1.9999999999999p-4, -0x1.999999999999ap-4, 2},
    {FE_TOWARDZERO, FE_UNDERFLOW | FE_DIVBYZERO, 0x1.9999999999999p-4, -0x1.9999999999999p-4, 2},
};

static void *compute(void *argument) {
    const struct way *way = argument;
    for (int round = 0; round < 100; round++) {
        work(50000);
        sched_yield();
        volatile double ten = 10;
        volatile double tenth = 1 / ten, minus_tenth = -1 / ten, half = 2.5;
        CHECK(tenth == way->tenth && minus_tenth == way->minus_tenth && rint(half) == way->rounded);
        CHECK(fegetround() == way->mode && fetestexcept(FE_ALL_EXCEPT) == (way->flags | FE_INEXACT));
    }
    return NULL;
}

#define RAISES(flags, value, operation)               \
    do {                                              \
        feclearexcept(FE_ALL_EXCEPT);                 \
        volatile double x = value;                    \
        x = operation;                                \
        CHECK(fetestexcept(FE_ALL_EXCEPT) == (flags)); \
    } while (0)

/* Unoptimized, its constants reach the host's compiler, which must not compute with them. */
static __attribute__((optnone, noinline)) double third(void) {
    double three = 3;
    return 1 / three;
}

int main(void) {
    unsigned long long cycles = __builtin_readcyclecounter();
    CHECK(fegetround() == FE_TONEAREST && fetestexcept(FE_ALL_EXCEPT) == 0);
    RAISES(0, 3, x + x);
    RAISES(FE_INEXACT, 3, 1 / x);
    RAISES(FE_INVALID, 0, x / x);
    RAISES(FE_DIVBYZERO, 0, 1 / x);
    RAISES(FE_OVERFLOW | FE_INEXACT, DBL_MAX, x * x);
    RAISES(FE_UNDERFLOW | FE_INEXACT, DBL_MIN, x * x);

    CHECK(fesetround(FE_UPWARD) == 0 && third() == 0x1.5555555555556p-2);

    /* A new thread inherits both. */
    pthread_t threads[4];
    for (int index = 0; index < 4; index++) {
        CHECK(fesetround(WAYS[index].mode) == 0);
        CHECK(feclearexcept(FE_ALL_EXCEPT) == 0 && feraiseexcept(WAYS[index].flags) == 0);
        CHECK(pthread_create(&threads[index], NULL, compute, (void *)&WAYS[index]) == 0);
    }
    fenv_t held;
    CHECK(feholdexcept(&held) == 0 && fesetenv(FE_DFL_ENV) == 0);
    for (int index = 0; index < 4; index++)
        CHECK(pthread_join(threads[index], NULL) == 0);
    CHECK(fegetround() == FE_TONEAREST && fetestexcept(FE_ALL_EXCEPT) == 0);
    CHECK(feraiseexcept(FE_INVALID) == 0 && feupdateenv(&held) == 0);
    CHECK(fegetround() == FE_TOWARDZERO && fetestexcept(FE_ALL_EXCEPT) == (WAYS[3].flags | FE_INVALID));

    CHECK(fesetround(-1) != 0 && feenableexcept(FE_INVALID) == -1 && fegetexcept() == 0);
    CHECK(__builtin_readcyclecounter() > cycles);
}
