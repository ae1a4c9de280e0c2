#ifndef _ROVE_TIME_H
#define _ROVE_TIME_H
#include <features.h>

#ifdef _ROVE_POSIX_1995
#pragma push_macro("_POSIX_SOURCE")
#undef _POSIX_SOURCE
#define _POSIX_SOURCE 1
#include_next <time.h>
#pragma pop_macro("_POSIX_SOURCE")
#else
#include_next <time.h>
#endif

__BEGIN_DECLS
#ifdef _DEFAULT_SOURCE
time_t timelocal(struct tm *);
int dysize(int);
#endif

#ifdef _GNU_SOURCE
#include <sys/time.h>

int timespec_getres(struct timespec *, int);
#endif
__END_DECLS
#endif
