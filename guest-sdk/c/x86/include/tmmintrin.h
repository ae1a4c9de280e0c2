/* SSSE3. */
#pragma once
#pragma clang system_header
#include <pmmintrin.h>

__ROVE_X86_BEGIN
#include <__rove_simde/x86/ssse3.h>
__ROVE_X86_END
