/* The macros with which libraries write their own headers in glibc's manner. */
#ifndef _SYS_CDEFS_H
#define _SYS_CDEFS_H 1
#include <features.h>
#include <bits/wordsize.h>

#ifdef __cplusplus
#define __BEGIN_DECLS extern "C" {
#define __END_DECLS }
#else
#define __BEGIN_DECLS
#define __END_DECLS
#endif

/* musl's functions have no exception specification, and a program's own declaration of one must agree. */
#define __THROW
#define __THROWNL
#define __NTH(function) function

#define __P(parameters) parameters
#define __CONCAT(a, b) a##b
#define __STRING(text) #text
#define __flexarr []
#define __wur
#define __nonnull(positions) __attribute__((__nonnull__ positions))
#define __always_inline __inline __attribute__((__always_inline__))
#define __attribute_const__ __attribute__((__const__))
#define __attribute_deprecated__ __attribute__((__deprecated__))
#define __attribute_malloc__ __attribute__((__malloc__))
#define __attribute_maybe_unused__ __attribute__((__unused__))
#define __attribute_noinline__ __attribute__((__noinline__))
#define __attribute_pure__ __attribute__((__pure__))
#define __attribute_used__ __attribute__((__used__))
#define __attribute_warn_unused_result__ __attribute__((__warn_unused_result__))
#define __glibc_likely(condition) __builtin_expect((condition), 1)
#define __glibc_unlikely(condition) __builtin_expect((condition), 0)
#endif
