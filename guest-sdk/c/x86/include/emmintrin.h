/* SSE2. */
#pragma once
#pragma clang system_header
#include <xmmintrin.h>

__ROVE_X86_BEGIN
#include <__rove_simde/x86/sse2.h>

typedef float __m128_u __attribute__((__vector_size__(16), __may_alias__, __aligned__(1)));
typedef double __m128d_u __attribute__((__vector_size__(16), __may_alias__, __aligned__(1)));
typedef long long __m128i_u __attribute__((__vector_size__(16), __may_alias__, __aligned__(1)));

/* A thread that pauses is waiting for another, which may need this core. */
int __rove_yield(void) __asm__("sched_yield");
#define simde_mm_pause() ((void)__rove_yield())

__ROVE_RINT(__rove_rint_pd, __m128d, f64x2, 4503599627370496.0)

__ROVE_INTRINSIC __m128i __rove_truncate_pd(__m128d __a) {
    v128_t __is_beyond = wasm_i32x4_shuffle((v128_t) ~(__a < 2147483648.0), wasm_i32x4_splat(0), 0, 2, 4, 4);
    v128_t __integers = wasm_i32x4_trunc_sat_f64x2_zero((v128_t)__a);
    return (__m128i)wasm_v128_bitselect(wasm_i32x4_splat(INT32_MIN), __integers, __is_beyond);
}
#define simde_mm_cvtps_epi32(a) ((__m128i)__rove_convert_ps(a))
#define simde_mm_cvttps_epi32(a) ((__m128i)__rove_truncate_ps(a))
#define simde_mm_cvtpd_epi32(a) __rove_truncate_pd(__rove_rint_pd(a))
#define simde_mm_cvttpd_epi32 __rove_truncate_pd
#define simde_mm_cvtpd_pi32(a) simde_mm_movepi64_pi64(simde_mm_cvtpd_epi32(a))
#define simde_mm_cvttpd_pi32(a) simde_mm_movepi64_pi64(simde_mm_cvttpd_epi32(a))
#define simde_mm_cvtsd_si32(a) simde_mm_cvtsi128_si32(simde_mm_cvtpd_epi32(a))
#define simde_mm_cvttsd_si32(a) simde_mm_cvtsi128_si32(simde_mm_cvttpd_epi32(a))
#define simde_mm_cvtsd_si64(a) __rove_truncate_to_64(__rove_rint_pd(a)[0])
#define simde_mm_cvttsd_si64(a) __rove_truncate_to_64(simde_mm_cvtsd_f64(a))

__ROVE_NEGATIONS(__m128d, pd, sd)
#define simde_mm_cmpnlt_pd __rove_cmpnlt_pd
#define simde_mm_cmpnle_pd __rove_cmpnle_pd
#define simde_mm_cmpngt_pd __rove_cmpngt_pd
#define simde_mm_cmpnge_pd __rove_cmpnge_pd
#define simde_mm_cmpnlt_sd __rove_cmpnlt_sd
#define simde_mm_cmpnle_sd __rove_cmpnle_sd
#define simde_mm_cmpngt_sd __rove_cmpngt_sd
#define simde_mm_cmpnge_sd __rove_cmpnge_sd

/* With a NaN or two zeros, the result is the second operand. */
__ROVE_INTRINSIC __m128d __rove_min_pd(__m128d __a, __m128d __b) {
    return (__m128d)wasm_f64x2_pmin((v128_t)__b, (v128_t)__a);
}
__ROVE_INTRINSIC __m128d __rove_max_pd(__m128d __a, __m128d __b) {
    return (__m128d)wasm_f64x2_pmax((v128_t)__b, (v128_t)__a);
}
__ROVE_INTRINSIC __m128d __rove_min_sd(__m128d __a, __m128d __b) {
    return simde_mm_move_sd(__a, __rove_min_pd(__a, __b));
}
__ROVE_INTRINSIC __m128d __rove_max_sd(__m128d __a, __m128d __b) {
    return simde_mm_move_sd(__a, __rove_max_pd(__a, __b));
}
#define simde_mm_min_pd __rove_min_pd
#define simde_mm_max_pd __rove_max_pd
#define simde_mm_min_sd __rove_min_sd
#define simde_mm_max_sd __rove_max_sd

__ROVE_LOGICAL_SHIFT(__rove_srl_epi16, __m128i, uint16_t, >>)
__ROVE_LOGICAL_SHIFT(__rove_srl_epi32, __m128i, uint32_t, >>)
__ROVE_LOGICAL_SHIFT(__rove_srl_epi64, __m128i, uint64_t, >>)
__ROVE_ARITHMETIC_SHIFT(__rove_sra_epi16, __m128i, int16_t)
#define simde_mm_srl_epi16(a, count) __rove_srl_epi16(a, (count)[0])
#define simde_mm_srl_epi32(a, count) __rove_srl_epi32(a, (count)[0])
#define simde_mm_srl_epi64(a, count) __rove_srl_epi64(a, (count)[0])
#define simde_mm_sra_epi16(a, count) __rove_sra_epi16(a, (count)[0])
__ROVE_X86_END
