/* SSE. As gcc's does, this header also has SSE2. */
#pragma once
#pragma clang system_header
#include <mm_malloc.h>
#include <mmintrin.h>

__ROVE_X86_BEGIN
#include <__rove_simde/x86/sse.h>

/* The control and status register. */
unsigned __rove_get_csr(void) __asm__("__rove_get_csr");
void __rove_set_csr(unsigned) __asm__("__rove_set_csr");
#define simde_mm_getcsr __rove_get_csr
#define simde_mm_setcsr __rove_set_csr
#define __ROVE_SET_CSR_FIELD(mask, value) __rove_set_csr((__rove_get_csr() & ~(mask)) | (value))
#define _MM_ROUND_NEAREST 0x0000
#define _MM_ROUND_DOWN 0x2000
#define _MM_ROUND_UP 0x4000
#define _MM_ROUND_TOWARD_ZERO 0x6000
#define _MM_ROUND_MASK 0x6000
#define _MM_GET_ROUNDING_MODE() (__rove_get_csr() & _MM_ROUND_MASK)
#define _MM_SET_ROUNDING_MODE(mode) __ROVE_SET_CSR_FIELD(_MM_ROUND_MASK, mode)
#define _MM_GET_EXCEPTION_STATE() (__rove_get_csr() & _MM_EXCEPT_MASK)
#define _MM_SET_EXCEPTION_STATE(state) __ROVE_SET_CSR_FIELD(_MM_EXCEPT_MASK, state)
#define _MM_GET_EXCEPTION_MASK() (__rove_get_csr() & _MM_MASK_MASK)
#define _MM_SET_EXCEPTION_MASK(mask) __ROVE_SET_CSR_FIELD(_MM_MASK_MASK, mask)
#define _MM_GET_FLUSH_ZERO_MODE() (__rove_get_csr() & _MM_FLUSH_ZERO_MASK)
#define _MM_SET_FLUSH_ZERO_MODE(mode) __ROVE_SET_CSR_FIELD(_MM_FLUSH_ZERO_MASK, mode)

/* Rounds in the thread's current direction, which WebAssembly's own instruction ignores: a sum with
 * `whole`, from which on all numbers are whole, has no room for a fraction. */
#define __ROVE_RINT(name, Vector, shape, whole)                                                        \
    __ROVE_INTRINSIC Vector name(Vector __a) {                                                         \
        _Pragma("clang fp reassociate(off)")                                                           \
        v128_t __size = wasm_##shape##_abs((v128_t)__a), __limit = wasm_##shape##_splat(whole);        \
        v128_t __sign = (v128_t)__a ^ __size;                                                          \
        Vector __shift = (Vector)(__limit | __sign), __rounded = __a + __shift - __shift;              \
        v128_t __result = wasm_##shape##_abs((v128_t)__rounded) | __sign;                              \
        return (Vector)wasm_v128_bitselect(__result, (v128_t)__a, wasm_##shape##_lt(__size, __limit)); \
    }
__ROVE_RINT(__rove_rint_ps, __m128, f32x4, 8388608.0f)

/* A number that does not fit, and a NaN, give the lowest integer. */
__ROVE_INTRINSIC v128_t __rove_truncate_ps(__m128 __a) {
    v128_t __fits = wasm_f32x4_lt((v128_t)__a, wasm_f32x4_splat(2147483648.0f));
    return wasm_v128_bitselect(wasm_i32x4_trunc_sat_f32x4((v128_t)__a), wasm_i32x4_splat(INT32_MIN), __fits);
}
__ROVE_INTRINSIC long long __rove_truncate_to_64(double __a) {
    return __builtin_fabs(__a) < 9223372036854775808.0 ? (long long)__a : INT64_MIN;
}
__ROVE_INTRINSIC v128_t __rove_convert_ps(__m128 __a) { return __rove_truncate_ps(__rove_rint_ps(__a)); }
__ROVE_INTRINSIC __m64 __rove_low_half(v128_t __a) { return (__m64)wasm_i64x2_extract_lane(__a, 0); }
__ROVE_INTRINSIC v128_t __rove_narrow_to_16(v128_t __a) { return wasm_i16x8_narrow_i32x4(__a, wasm_i32x4_splat(0)); }
__ROVE_INTRINSIC v128_t __rove_narrow_to_8(v128_t __a) { return wasm_i8x16_narrow_i16x8(__a, wasm_i32x4_splat(0)); }
#define simde_mm_cvtss_si32(a) wasm_i32x4_extract_lane(__rove_convert_ps(a), 0)
#define simde_mm_cvt_ss2si simde_mm_cvtss_si32
#define simde_mm_cvtss_si64(a) __rove_truncate_to_64(__rove_rint_ps(a)[0])
#define simde_mm_cvttss_si64(a) __rove_truncate_to_64(simde_mm_cvtss_f32(a))
#define simde_mm_cvtps_pi32(a) __rove_low_half(__rove_convert_ps(a))
#define simde_mm_cvt_ps2pi simde_mm_cvtps_pi32
#define simde_mm_cvtps_pi16(a) __rove_low_half(__rove_narrow_to_16(__rove_convert_ps(a)))
#define simde_mm_cvtps_pi8(a) __rove_low_half(__rove_narrow_to_8(__rove_narrow_to_16(__rove_convert_ps(a))))
#define _mm_cvtss_si64x _mm_cvtss_si64
#define _mm_cvttss_si64x _mm_cvttss_si64
#define _mm_cvtsi64x_ss _mm_cvtsi64_ss

/* A negated comparison is true for a NaN. */
#define __ROVE_NEGATED(name, Vector, packed, scalar, operator)                                                        \
    __ROVE_INTRINSIC Vector __rove_##name##_##packed(Vector __a, Vector __b) { return (Vector) ~(__a operator __b); } \
    __ROVE_INTRINSIC Vector __rove_##name##_##scalar(Vector __a, Vector __b) {                                        \
        return simde_mm_move_##scalar(__a, __rove_##name##_##packed(__a, __b));                                       \
    }
#define __ROVE_NEGATIONS(Vector, packed, scalar)       \
    __ROVE_NEGATED(cmpnlt, Vector, packed, scalar, <)  \
    __ROVE_NEGATED(cmpnle, Vector, packed, scalar, <=) \
    __ROVE_NEGATED(cmpngt, Vector, packed, scalar, >)  \
    __ROVE_NEGATED(cmpnge, Vector, packed, scalar, >=)
__ROVE_NEGATIONS(__m128, ps, ss)
#define simde_mm_cmpnlt_ps __rove_cmpnlt_ps
#define simde_mm_cmpnle_ps __rove_cmpnle_ps
#define simde_mm_cmpngt_ps __rove_cmpngt_ps
#define simde_mm_cmpnge_ps __rove_cmpnge_ps
#define simde_mm_cmpnlt_ss __rove_cmpnlt_ss
#define simde_mm_cmpnle_ss __rove_cmpnle_ss
#define simde_mm_cmpngt_ss __rove_cmpngt_ss
#define simde_mm_cmpnge_ss __rove_cmpnge_ss

/* x86 only bounds the error of these estimates. Exact values are within that, and alike on all hosts. */
__ROVE_INTRINSIC __m128 __rove_rcp_ps(__m128 __a) { return 1.0f / __a; }
__ROVE_INTRINSIC __m128 __rove_rsqrt_ps(__m128 __a) { return 1.0f / simde_mm_sqrt_ps(__a); }
__ROVE_INTRINSIC __m128 __rove_rcp_ss(__m128 __a) { return simde_mm_move_ss(__a, __rove_rcp_ps(__a)); }
__ROVE_INTRINSIC __m128 __rove_rsqrt_ss(__m128 __a) { return simde_mm_move_ss(__a, __rove_rsqrt_ps(__a)); }
#define simde_mm_rcp_ps __rove_rcp_ps
#define simde_mm_rsqrt_ps __rove_rsqrt_ps
#define simde_mm_rcp_ss __rove_rcp_ss
#define simde_mm_rsqrt_ss __rove_rsqrt_ss

#define _mm_extract_pi16(a, lane) ((int)(uint16_t)simde_mm_extract_pi16(a, lane))
#define _m_pextrw _mm_extract_pi16
__ROVE_X86_END

#include <emmintrin.h>
