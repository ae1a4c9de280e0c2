/* SSE3. */
#pragma once
#pragma clang system_header
#include <emmintrin.h>

__ROVE_X86_BEGIN
#include <__rove_simde/x86/sse3.h>
__ROVE_X86_END

#define _MM_DENORMALS_ZERO_OFF 0x0000
#define _MM_DENORMALS_ZERO_ON 0x0040
#define _MM_DENORMALS_ZERO_MASK 0x0040
#define _MM_GET_DENORMALS_ZERO_MODE() (__rove_get_csr() & _MM_DENORMALS_ZERO_MASK)
#define _MM_SET_DENORMALS_ZERO_MODE(mode) __ROVE_SET_CSR_FIELD(_MM_DENORMALS_ZERO_MASK, mode)
