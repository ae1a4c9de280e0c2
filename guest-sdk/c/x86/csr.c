/* SSE's control and status register, as a view of the thread's floating-point environment. */
#include <fenv.h>
#include <pmmintrin.h>
#include <stdbool.h>
#include <stdio.h>

/* The register has the flags of <fenv.h>, and its rounding directions three bits higher. */
enum { ROUNDING_SHIFT = 3 };
_Static_assert(FE_UPWARD << ROUNDING_SHIFT == _MM_ROUND_UP && FE_INEXACT == _MM_EXCEPT_INEXACT, "as on x86");

unsigned __rove_get_csr(void) { return fegetround() << ROUNDING_SHIFT | _MM_MASK_MASK | fetestexcept(FE_ALL_EXCEPT); }

/* Prints once, since programs set the register in every thread, and some in every call. */
static void refuse(bool *has_said, const char *what) {
    if (!__atomic_exchange_n(has_said, true, __ATOMIC_RELAXED))
        fprintf(stderr, "rove: _mm_setcsr: %s\n", what);
}

void __rove_set_csr(unsigned value) {
    static bool of_flushing, of_traps;
    if (value & (_MM_FLUSH_ZERO_MASK | _MM_DENORMALS_ZERO_MASK))
        refuse(&of_flushing, "subnormal numbers are kept, since hosts differ in how they flush them to zero");
    if (~value & _MM_MASK_MASK)
        refuse(&of_traps, "floating-point exceptions stay masked: test their flags with fetestexcept");
    fesetround((value & _MM_ROUND_MASK) >> ROUNDING_SHIFT);
    feclearexcept(~value & FE_ALL_EXCEPT);
    feraiseexcept(value & FE_ALL_EXCEPT);
}
