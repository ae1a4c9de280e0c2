/* SSE4.1. As gcc's does, this header also has SSE4.2. */
#pragma once
#pragma clang system_header
#include <tmmintrin.h>

__ROVE_X86_BEGIN
#include <__rove_simde/x86/sse4.1.h>

#define _MM_FROUND_NO_EXC 0x08
#define _MM_MK_INSERTPS_NDX(from, into, zeroed) ((from) << 6 | (into) << 4 | (zeroed))
#define _MM_EXTRACT_FLOAT(into, a, lane) ((into) = (a)[lane])
#define _MM_PICK_OUT_PS(a, lane) _mm_insert_ps(_mm_setzero_ps(), a, _MM_MK_INSERTPS_NDX(lane, 0, 0x0e))

#define __ROVE_ROUND(Vector, packed, shape)                                                 \
    __ROVE_INTRINSIC Vector __rove_round_##packed(Vector __a, int __how) {                  \
        switch (__how & 7) {                                                                \
        case _MM_FROUND_TO_NEAREST_INT: return (Vector)wasm_##shape##_nearest((v128_t)__a); \
        case _MM_FROUND_TO_NEG_INF: return (Vector)wasm_##shape##_floor((v128_t)__a);       \
        case _MM_FROUND_TO_POS_INF: return (Vector)wasm_##shape##_ceil((v128_t)__a);        \
        case _MM_FROUND_TO_ZERO: return (Vector)wasm_##shape##_trunc((v128_t)__a);          \
        default: return __rove_rint_##packed(__a);                                          \
        }                                                                                   \
    }
__ROVE_ROUND(__m128, ps, f32x4)
__ROVE_ROUND(__m128d, pd, f64x2)
#define simde_mm_round_ps __rove_round_ps
#define simde_mm_round_pd __rove_round_pd
#define simde_mm_round_ss(a, b, how) simde_mm_move_ss(a, __rove_round_ps(b, how))
#define simde_mm_round_sd(a, b, how) simde_mm_move_sd(a, __rove_round_pd(b, how))

/* The high bits of `chosen` pick the products, which are added in pairs, and the low bits the lanes of the result. */
#define __ROVE_DOT_PRODUCT(name, Vector, lanes, sum)                             \
    __ROVE_INTRINSIC Vector name(Vector __a, Vector __b, int __chosen) {         \
        Vector __terms = __a * __b, __result;                                    \
        for (int __lane = 0; __lane < lanes; __lane++)                           \
            __terms[__lane] = __chosen >> 4 >> __lane & 1 ? __terms[__lane] : 0; \
        for (int __lane = 0; __lane < lanes; __lane++)                           \
            __result[__lane] = __chosen >> __lane & 1 ? sum : 0;                 \
        return __result;                                                         \
    }
__ROVE_DOT_PRODUCT(__rove_dp_ps, __m128, 4, (__terms[0] + __terms[1]) + (__terms[2] + __terms[3]))
__ROVE_DOT_PRODUCT(__rove_dp_pd, __m128d, 2, __terms[0] + __terms[1])
#define simde_mm_dp_ps __rove_dp_ps
#define simde_mm_dp_pd __rove_dp_pd
__ROVE_X86_END

#include <nmmintrin.h>
