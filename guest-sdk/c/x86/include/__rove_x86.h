/* What the headers of x86's intrinsics share.
 *
 * Each includes its part of SIMDe, which makes `_mm_x` an alias of `simde_mm_x`. It then redefines
 * those `simde_` names whose results differ from x86's, and adds what SIMDe lacks. */
#pragma once
#pragma clang system_header

#define SIMDE_ENABLE_NATIVE_ALIASES
#define SIMDE_FLOAT16_API SIMDE_FLOAT16_API_PORTABLE
/* -ffast-math does not change what an instruction does. */
#define SIMDE_NO_FAST_MATH
#define SIMDE_NO_FAST_NANS

/* SIMDe includes C++ headers, and some programs include ours within `extern "C"`. */
#ifdef __cplusplus
#define __ROVE_X86_BEGIN extern "C++" {
#define __ROVE_X86_END }
#else
#define __ROVE_X86_BEGIN
#define __ROVE_X86_END
#endif

__ROVE_X86_BEGIN
#include <__rove_simde/simde-common.h>
__ROVE_X86_END

/* Clang would warn the program of each of SIMDe's loops that it does not vectorize. */
#define SIMDE_VECTORIZE
#define SIMDE_VECTORIZE_REDUCTION(operation)
/* This one refuses the pointer types that x86's own headers take. */
#define SIMDE_CHECKED_REINTERPRET_CAST(to, from, value) ((to)(value))

#define __ROVE_INTRINSIC static __inline__ __attribute__((__always_inline__, __unused__))

/* A shift of each lane by one count, of any size. `fill` is what a count beyond the lane's width gives. */
#define __ROVE_SHIFT(name, Vector, Lane, operator, fill)                            \
    __ROVE_INTRINSIC Vector name(Vector __a, unsigned long long __count) {          \
        typedef Lane __Lanes __attribute__((__vector_size__(sizeof(Vector))));      \
        __Lanes __lanes = (__Lanes)__a;                                             \
        const int __last = 8 * sizeof(Lane) - 1;                                    \
        return (Vector)(__count <= __last ? __lanes operator(Lane) __count : fill); \
    }
#define __ROVE_LOGICAL_SHIFT(name, Vector, Lane, operator) \
    __ROVE_SHIFT(name, Vector, Lane, operator, __lanes ^ __lanes)
#define __ROVE_ARITHMETIC_SHIFT(name, Vector, Lane) __ROVE_SHIFT(name, Vector, Lane, >>, __lanes >> (Lane)__last)
