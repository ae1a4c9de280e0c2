/* Counting bits. */
#pragma once
#pragma clang system_header
#include <__rove_x86.h>

__ROVE_INTRINSIC int _mm_popcnt_u32(unsigned __a) { return __builtin_popcount(__a); }
__ROVE_INTRINSIC long long _mm_popcnt_u64(unsigned long long __a) { return __builtin_popcountll(__a); }
