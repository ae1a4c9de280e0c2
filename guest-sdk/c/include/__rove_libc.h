/* For the headers that add to the C library's. What they declare and Rove's runtime does not
 * define is there so that the linker can say why a guest cannot have it. */
#ifndef _ROVE_LIBC_H
#define _ROVE_LIBC_H
#include <features.h>

#ifdef __cplusplus
#define _ROVE_C extern "C"
#else
#define _ROVE_C extern
#endif

#if defined(_POSIX_SOURCE) || defined(_POSIX_C_SOURCE) || defined(_XOPEN_SOURCE) || \
    defined(_GNU_SOURCE) || defined(_BSD_SOURCE)
#define _ROVE_POSIX 1
#endif
#endif
