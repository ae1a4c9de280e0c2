/* The headers in this folder add to musl's what programs expect of glibc's. This one makes the feature macros imply
 * each other as they do there. __GLIBC__ is not defined, since code that sees it relies on glibc's insides. */
#ifndef _ROVE_FEATURES_H
#define _ROVE_FEATURES_H

#if defined(_POSIX_C_SOURCE) && !defined(_GNU_SOURCE)
#define _ROVE_ASKED_FOR_POSIX 1
#endif

#if !defined(_DEFAULT_SOURCE) && (defined(_GNU_SOURCE) || defined(_BSD_SOURCE) || defined(_SVID_SOURCE) || \
    !(defined(__STRICT_ANSI__) || defined(_POSIX_SOURCE) || defined(_POSIX_C_SOURCE) || defined(_XOPEN_SOURCE)))
#define _DEFAULT_SOURCE 1
#endif

#ifdef _DEFAULT_SOURCE
#ifndef _POSIX_C_SOURCE
#define _POSIX_C_SOURCE 200809L
#endif
#ifndef _XOPEN_SOURCE
#define _XOPEN_SOURCE 700
#endif
#endif

#if defined(_GNU_SOURCE) && !defined(_LARGEFILE64_SOURCE)
#define _LARGEFILE64_SOURCE 1
#endif

/* With glibc, -pthread and -fopenmp add the POSIX of 1995 to -std=c99. musl could only add all of 2008's, whose names,
 * such as getline, the program may have taken. So the headers that this concerns each add their part. */
#if defined(_REENTRANT) && !defined(_POSIX_SOURCE) && !defined(_POSIX_C_SOURCE) && !defined(_XOPEN_SOURCE)
#define _ROVE_POSIX_1995 1
#endif

#include_next <features.h>
#include <sys/cdefs.h>

#define __GNUC_PREREQ(major, minor) (__GNUC__ > (major) || (__GNUC__ == (major) && __GNUC_MINOR__ >= (minor)))
/* Programs use this without asking whether it is defined. The answer is for the release that these headers follow. */
#define __GLIBC_PREREQ(major, minor) ((major) < 2 || ((major) == 2 && (minor) <= 36))
#endif
