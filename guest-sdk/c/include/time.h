/* Linux's other clocks. A job's running time stands in for processor time. */
#include_next <time.h>

#ifndef _ROVE_TIME_H
#define _ROVE_TIME_H
#include <__rove_libc.h>

#ifndef CLOCK_PROCESS_CPUTIME_ID
#define CLOCK_PROCESS_CPUTIME_ID CLOCK_MONOTONIC
#define CLOCK_THREAD_CPUTIME_ID CLOCK_MONOTONIC
#endif
#define CLOCK_MONOTONIC_RAW CLOCK_MONOTONIC
#define CLOCK_MONOTONIC_COARSE CLOCK_MONOTONIC
#define CLOCK_BOOTTIME CLOCK_MONOTONIC
#define CLOCK_REALTIME_COARSE CLOCK_REALTIME

#ifdef _ROVE_POSIX
_ROVE_C void tzset(void);
#endif
#endif
