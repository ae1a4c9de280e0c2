/* AVX, AVX2 and FMA, and all that came before them. */
#pragma once
#pragma clang system_header
#include <nmmintrin.h>

__ROVE_X86_BEGIN
#include <__rove_simde/x86/avx.h>

typedef float __m256_u __attribute__((__vector_size__(32), __may_alias__, __aligned__(1)));
typedef double __m256d_u __attribute__((__vector_size__(32), __may_alias__, __aligned__(1)));
typedef long long __m256i_u __attribute__((__vector_size__(32), __may_alias__, __aligned__(1)));

/* These only tend the processor's registers, which no C variable can see. */
#define _mm256_zeroupper() ((void)0)
#define _mm256_zeroall() ((void)0)

/* The system saves the state of x87, SSE and AVX. */
#define _XCR_XFEATURE_ENABLED_MASK 0
#define _xgetbv(number) ((void)(number), 7ull)

#define __ROVE_LOW(shape, a) simde_mm256_extractf128_##shape(a, 0)
#define __ROVE_HIGH(shape, a) simde_mm256_extractf128_##shape(a, 1)

__ROVE_INTRINSIC __m256i __rove_truncate_ps256(__m256 __a) {
    return simde_mm256_setr_m128i(simde_mm_cvttps_epi32(__ROVE_LOW(ps, __a)),
                                  simde_mm_cvttps_epi32(__ROVE_HIGH(ps, __a)));
}
__ROVE_INTRINSIC __m128i __rove_truncate_pd256(__m256d __a) {
    return simde_mm_unpacklo_epi64(__rove_truncate_pd(__ROVE_LOW(pd, __a)), __rove_truncate_pd(__ROVE_HIGH(pd, __a)));
}
__ROVE_INTRINSIC __m256 __rove_round_ps256(__m256 __a, int __how) {
    return simde_mm256_setr_m128(__rove_round_ps(__ROVE_LOW(ps, __a), __how),
                                 __rove_round_ps(__ROVE_HIGH(ps, __a), __how));
}
__ROVE_INTRINSIC __m256d __rove_round_pd256(__m256d __a, int __how) {
    return simde_mm256_setr_m128d(__rove_round_pd(__ROVE_LOW(pd, __a), __how),
                                  __rove_round_pd(__ROVE_HIGH(pd, __a), __how));
}
#define simde_mm256_round_ps __rove_round_ps256
#define simde_mm256_round_pd __rove_round_pd256
#define simde_mm256_cvttps_epi32 __rove_truncate_ps256
#define simde_mm256_cvttpd_epi32 __rove_truncate_pd256
#define simde_mm256_cvtps_epi32(a) __rove_truncate_ps256(__rove_round_ps256(a, _MM_FROUND_CUR_DIRECTION))
#define simde_mm256_cvtpd_epi32(a) __rove_truncate_pd256(__rove_round_pd256(a, _MM_FROUND_CUR_DIRECTION))

__ROVE_INTRINSIC __m256 __rove_dp_ps256(__m256 __a, __m256 __b, int __chosen) {
    return simde_mm256_setr_m128(__rove_dp_ps(__ROVE_LOW(ps, __a), __ROVE_LOW(ps, __b), __chosen),
                                 __rove_dp_ps(__ROVE_HIGH(ps, __a), __ROVE_HIGH(ps, __b), __chosen));
}
#define simde_mm256_dp_ps __rove_dp_ps256
#define simde_mm256_rcp_ps(a) (1.0f / (a))
#define simde_mm256_rsqrt_ps(a) (1.0f / simde_mm256_sqrt_ps(a))

#define __ROVE_COMPARE_FIRST(Vector, packed, scalar, a, b, predicate)                         \
    __extension__({                                                                           \
        Vector __first = (a), __second = (b);                                                 \
        simde_mm_move_##scalar(__first, simde_mm_cmp_##packed(__first, __second, predicate)); \
    })
#define simde_mm_cmp_ss(a, b, predicate) __ROVE_COMPARE_FIRST(__m128, ps, ss, a, b, predicate)
#define simde_mm_cmp_sd(a, b, predicate) __ROVE_COMPARE_FIRST(__m128d, pd, sd, a, b, predicate)

__ROVE_INTRINSIC int __rove_testnzc_si256(__m256i __a, __m256i __b) {
    return !simde_mm256_testz_si256(__a, __b) && !simde_mm256_testc_si256(__a, __b);
}
#define simde_mm256_testnzc_si256 __rove_testnzc_si256

#include <__rove_simde/x86/avx2.h>

#define _mm256_extract_epi8(a, lane) ((int)(uint8_t)simde_mm256_extract_epi8(a, lane))
#define _mm256_extract_epi16(a, lane) ((int)(uint16_t)simde_mm256_extract_epi16(a, lane))

/* WebAssembly has no fused instruction that every host must honour, so each lane calls the C library.
 * The first `lanes` are computed, and the signs may depend on `__lane`. */
#define __ROVE_FUSED(name, Vector, fma, lanes, negates, subtracts)               \
    __ROVE_INTRINSIC Vector name(Vector __a, Vector __b, Vector __c) {           \
        _Pragma("clang fp reassociate(off)")                                     \
        for (int __lane = 0; __lane < lanes; __lane++)                           \
            __a[__lane] = fma(negates ? -__a[__lane] : __a[__lane], __b[__lane], \
                              subtracts ? -__c[__lane] : __c[__lane]);           \
        return __a;                                                              \
    }
#define __ROVE_FUSED_PACKED(kind, ...)                                       \
    __ROVE_FUSED(_mm_##kind##_ps, __m128, __builtin_fmaf, 4, __VA_ARGS__)    \
    __ROVE_FUSED(_mm_##kind##_pd, __m128d, __builtin_fma, 2, __VA_ARGS__)    \
    __ROVE_FUSED(_mm256_##kind##_ps, __m256, __builtin_fmaf, 8, __VA_ARGS__) \
    __ROVE_FUSED(_mm256_##kind##_pd, __m256d, __builtin_fma, 4, __VA_ARGS__)
#define __ROVE_FUSED_ALL(kind, ...)                                       \
    __ROVE_FUSED_PACKED(kind, __VA_ARGS__)                                \
    __ROVE_FUSED(_mm_##kind##_ss, __m128, __builtin_fmaf, 1, __VA_ARGS__) \
    __ROVE_FUSED(_mm_##kind##_sd, __m128d, __builtin_fma, 1, __VA_ARGS__)
__ROVE_FUSED_ALL(fmadd, 0, 0)
__ROVE_FUSED_ALL(fmsub, 0, 1)
__ROVE_FUSED_ALL(fnmadd, 1, 0)
__ROVE_FUSED_ALL(fnmsub, 1, 1)
__ROVE_FUSED_PACKED(fmaddsub, 0, __lane % 2 == 0)
__ROVE_FUSED_PACKED(fmsubadd, 0, __lane % 2 == 1)

/* The count is of nanoseconds of the job's running time, and a thread has no fixed processor. */
unsigned long long __rove_cycles(void) __asm__("__rove_cycles");
#define __rdtsc() __rove_cycles()
#define _rdtsc() __rove_cycles()
#define __rdtscp(processor) (*(processor) = 0, __rove_cycles())

#define __ROVE_BIT_COUNTS(bits, Word)                                                    \
    __ROVE_INTRINSIC Word _lzcnt_u##bits(Word __a) { return __builtin_clzg(__a, bits); } \
    __ROVE_INTRINSIC Word _tzcnt_u##bits(Word __a) { return __builtin_ctzg(__a, bits); } \
    __ROVE_INTRINSIC int _popcnt##bits(Word __a) { return __builtin_popcountg(__a); }
__ROVE_BIT_COUNTS(32, unsigned)
__ROVE_BIT_COUNTS(64, unsigned long long)
__ROVE_X86_END
