#include_next <unistd.h>

#ifndef _ROVE_UNISTD_H
#define _ROVE_UNISTD_H
#include <bits/types.h>

#define _SC_LEVEL1_ICACHE_SIZE 185
#define _SC_LEVEL1_ICACHE_ASSOC 186
#define _SC_LEVEL1_ICACHE_LINESIZE 187
#define _SC_LEVEL1_DCACHE_SIZE 188
#define _SC_LEVEL1_DCACHE_ASSOC 189
#define _SC_LEVEL1_DCACHE_LINESIZE 190
#define _SC_LEVEL2_CACHE_SIZE 191
#define _SC_LEVEL2_CACHE_ASSOC 192
#define _SC_LEVEL2_CACHE_LINESIZE 193
#define _SC_LEVEL3_CACHE_SIZE 194
#define _SC_LEVEL3_CACHE_ASSOC 195
#define _SC_LEVEL3_CACHE_LINESIZE 196
#define _SC_LEVEL4_CACHE_SIZE 197
#define _SC_LEVEL4_CACHE_ASSOC 198
#define _SC_LEVEL4_CACHE_LINESIZE 199

__BEGIN_DECLS
/* It knows the names above, and leaves the others to musl's. */
long sysconf(int) __asm__("__gnu_sysconf");

/* A program that asks for POSIX alone gets a getopt that stops at the first operand. */
#if defined(_ROVE_ASKED_FOR_POSIX) && !defined(_GETOPT_H)
int getopt(int, char *const[], const char *) __asm__("__posix_getopt");
#endif

#ifdef _DEFAULT_SOURCE
#define __NEED_socklen_t
#include <bits/alltypes.h>

char *getwd(char *);
#endif
__END_DECLS

#ifdef _GNU_SOURCE
#include <errno.h>

#define TEMP_FAILURE_RETRY(call)                                \
  (__extension__({                                              \
    long __result;                                              \
    while ((__result = (long)(call)) == -1 && errno == EINTR) { \
    }                                                           \
    __result;                                                   \
  }))
#endif
#endif
