/* Clang expects a long long for `%jd` on WebAssembly, and would warn of every correct use with a long.
 * C++ keeps the long, since overloads and templates can tell the two apart. */
#if !defined __cplusplus && !defined __DEFINED_intmax_t
#define __DEFINED_intmax_t
#define __DEFINED_uintmax_t
typedef __INTMAX_TYPE__ intmax_t;
typedef __UINTMAX_TYPE__ uintmax_t;
#endif

#include_next <stdint.h>
#include <features.h>
#include <bits/types.h>

#ifndef __cplusplus
#undef INTMAX_C
#define INTMAX_C(number) number##LL
#undef UINTMAX_C
#define UINTMAX_C(number) number##ULL
#undef INTMAX_MIN
#define INTMAX_MIN (-INTMAX_MAX - 1)
#undef INTMAX_MAX
#define INTMAX_MAX __INTMAX_MAX__
#undef UINTMAX_MAX
#define UINTMAX_MAX __UINTMAX_MAX__
#endif
