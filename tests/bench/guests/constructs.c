/* What each OpenMP construct costs with an empty body. The argument is how often to repeat it. */
#include "timing.h"
#include <stdlib.h>

static volatile int never;

static void regions(int count) {
    for (int index = 0; index < count; index++) {
#pragma omp parallel
        if (never)
            abort();
    }
}

static void barriers(int count) {
#pragma omp parallel
    for (int index = 0; index < count; index++) {
#pragma omp barrier
    }
}

static void chunks(int count) {
#pragma omp parallel for schedule(monotonic : dynamic)
    for (int index = 0; index < count; index++)
        if (never)
            abort();
}

static void tasks(int count) {
#pragma omp parallel
#pragma omp single
    for (int index = 0; index < count; index++) {
#pragma omp task
        if (never)
            abort();
    }
}

static void report(const char *name, void (*construct)(int), int count) {
    construct(count / 10);
    double start = nanoseconds();
    construct(count);
    printf("%s %f\n", name, (nanoseconds() - start) / count);
}

int main(int argc, char **argv) {
    int count = atoi(argv[1]);
    report("region", regions, count);
    report("barrier", barriers, count);
    report("dynamic chunk", chunks, 10 * count);
    report("task", tasks, count);
}
