/* MMX. */
#pragma once
#pragma clang system_header
#include <__rove_x86.h>

__ROVE_X86_BEGIN
#include <__rove_simde/x86/mmx.h>

__ROVE_LOGICAL_SHIFT(__rove_sll_pi16, __m64, uint16_t, <<)
__ROVE_LOGICAL_SHIFT(__rove_sll_pi32, __m64, uint32_t, <<)
__ROVE_LOGICAL_SHIFT(__rove_sll_si64, __m64, uint64_t, <<)
__ROVE_LOGICAL_SHIFT(__rove_srl_pi16, __m64, uint16_t, >>)
__ROVE_LOGICAL_SHIFT(__rove_srl_pi32, __m64, uint32_t, >>)
__ROVE_LOGICAL_SHIFT(__rove_srl_si64, __m64, uint64_t, >>)
__ROVE_ARITHMETIC_SHIFT(__rove_sra_pi16, __m64, int16_t)
__ROVE_ARITHMETIC_SHIFT(__rove_sra_pi32, __m64, int32_t)
#define simde_mm_slli_pi16 __rove_sll_pi16
#define simde_mm_slli_pi32 __rove_sll_pi32
#define simde_mm_slli_si64 __rove_sll_si64
#define simde_mm_srli_pi16 __rove_srl_pi16
#define simde_mm_srli_pi32 __rove_srl_pi32
#define simde_mm_srli_si64 __rove_srl_si64
#define simde_mm_srai_pi16 __rove_sra_pi16
#define simde_mm_srai_pi32 __rove_sra_pi32
#define simde_mm_sll_pi16(a, count) __rove_sll_pi16(a, (uint64_t)(count))
#define simde_mm_sll_pi32(a, count) __rove_sll_pi32(a, (uint64_t)(count))
#define simde_mm_sll_si64(a, count) __rove_sll_si64(a, (uint64_t)(count))
#define simde_mm_srl_pi16(a, count) __rove_srl_pi16(a, (uint64_t)(count))
#define simde_mm_srl_pi32(a, count) __rove_srl_pi32(a, (uint64_t)(count))
#define simde_mm_srl_si64(a, count) __rove_srl_si64(a, (uint64_t)(count))
#define simde_mm_sra_pi16(a, count) __rove_sra_pi16(a, (uint64_t)(count))
__ROVE_X86_END
