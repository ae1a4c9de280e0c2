/* SSE4.2. */
#pragma once
#pragma clang system_header
#include <popcntintrin.h>
#include <smmintrin.h>

__ROVE_X86_BEGIN
#include <__rove_simde/x86/sse4.2.h>

/* All that the instructions which compare strings can tell. */
struct __rove_string_comparison {
    __m128i __mask;
    int __index, __is_any, __is_first, __is_none_and_goes_on, __a_ends, __b_ends;
};
/* The lengths are null for strings that end in a zero. */
struct __rove_string_comparison __rove_compare_strings(__m128i, __m128i, const int *__lengths, int __mode)
    __asm__("__rove_compare_strings");

__ROVE_INTRINSIC struct __rove_string_comparison __rove_compare_counted(__m128i __a, int __a_length, __m128i __b,
                                                                        int __b_length, int __mode) {
    const int __lengths[] = {__a_length, __b_length};
    return __rove_compare_strings(__a, __b, __lengths, __mode);
}
#define _mm_cmpistrm(a, b, mode) (__rove_compare_strings(a, b, 0, mode).__mask)
#define _mm_cmpistri(a, b, mode) (__rove_compare_strings(a, b, 0, mode).__index)
#define _mm_cmpistrc(a, b, mode) (__rove_compare_strings(a, b, 0, mode).__is_any)
#define _mm_cmpistro(a, b, mode) (__rove_compare_strings(a, b, 0, mode).__is_first)
#define _mm_cmpistra(a, b, mode) (__rove_compare_strings(a, b, 0, mode).__is_none_and_goes_on)
#define _mm_cmpistrs(a, b, mode) (__rove_compare_strings(a, b, 0, mode).__a_ends)
#define _mm_cmpistrz(a, b, mode) (__rove_compare_strings(a, b, 0, mode).__b_ends)
#define _mm_cmpestrm(...) (__rove_compare_counted(__VA_ARGS__).__mask)
#define _mm_cmpestri(...) (__rove_compare_counted(__VA_ARGS__).__index)
#define _mm_cmpestrc(...) (__rove_compare_counted(__VA_ARGS__).__is_any)
#define _mm_cmpestro(...) (__rove_compare_counted(__VA_ARGS__).__is_first)
#define _mm_cmpestra(...) (__rove_compare_counted(__VA_ARGS__).__is_none_and_goes_on)
#define _mm_cmpestrs(...) (__rove_compare_counted(__VA_ARGS__).__a_ends)
#define _mm_cmpestrz(...) (__rove_compare_counted(__VA_ARGS__).__b_ends)
__ROVE_X86_END
