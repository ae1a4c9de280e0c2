/* Each line that these guests print is a name and a time in nanoseconds. */
#include <stdio.h>
#include <time.h>

static inline double nanoseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1e9 + now.tv_nsec;
}
