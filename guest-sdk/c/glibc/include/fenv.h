/* What glibc's fenv.h has beyond musl's. */
#pragma once
#include <features.h>
#include_next <fenv.h>

/* musl counts the x86 flag for a subnormal operand, which glibc and other processors do not. */
#undef FE_ALL_EXCEPT
#define FE_ALL_EXCEPT (FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW | FE_UNDERFLOW | FE_INEXACT)

#ifdef _GNU_SOURCE
#define FE_NOMASK_ENV ((const fenv_t *)-2)

#ifdef __cplusplus
extern "C" {
#endif
int feenableexcept(int);
int fedisableexcept(int);
int fegetexcept(void);
int fesetexcept(int);
int fetestexceptflag(const fexcept_t *, int);
#ifdef __cplusplus
}
#endif
#endif
