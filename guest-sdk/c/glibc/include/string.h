#ifndef _ROVE_STRING_H
#define _ROVE_STRING_H
#include <features.h>

#ifdef _GNU_SOURCE
#define strerror_r __xpg_strerror_r
#endif
#include_next <string.h>

__BEGIN_DECLS
#ifdef _ROVE_POSIX_1995
char *strtok_r(char *__restrict, const char *__restrict, char **__restrict);
#endif

#ifdef _GNU_SOURCE
#undef strerror_r
char *strerror_r(int, char *, size_t) __asm__("__gnu_strerror_r");
const char *strerrorname_np(int);
const char *strerrordesc_np(int);
const char *sigabbrev_np(int);
const char *sigdescr_np(int);
void *rawmemchr(const void *, int);

/* <libgen.h> has the other one, which may change its argument. */
#ifndef basename
char *basename(const char *);
#endif

#define strndupa(text, most)                                              \
  (__extension__({                                                        \
    const char *__text = (text);                                          \
    size_t __length = strnlen(__text, (most));                            \
    char *__copy = (char *)__builtin_alloca(__length + 1);                \
    __copy[__length] = 0;                                                 \
    (char *)memcpy(__copy, __text, __length);                             \
  }))
#endif
__END_DECLS
#endif
