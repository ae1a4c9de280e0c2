/* The floating-point flags and rounding mode, which the host keeps for each thread. musl builds the
 * rest of fenv.h from these functions. */
#include <__rove_abi_float.h>
#include <fenv.h>
#include <unistd.h>

_Static_assert(FE_INVALID == INVALID && FE_DIVBYZERO == DIVISION_BY_ZERO && FE_OVERFLOW == OVERFLOW &&
                   FE_UNDERFLOW == UNDERFLOW && FE_INEXACT == INEXACT,
               "the host has the same flags");
_Static_assert(FE_TONEAREST == TO_NEAREST && FE_DOWNWARD == DOWNWARD && FE_UPWARD == UPWARD &&
                   FE_TOWARDZERO == TOWARD_ZERO,
               "the host has the same modes");

/* fenv_t has the layout of x86's MXCSR register. */
enum { ROUNDING_SHIFT = 3, NO_TRAPS = 0x1f80 };

weak int fetestexcept(int which) { return __rove_host_float_exceptions() & which; }

weak int feclearexcept(int which) {
  __rove_host_float_set_exceptions(__rove_host_float_exceptions() & ~which);
  return 0;
}

weak int feraiseexcept(int which) {
  __rove_host_float_set_exceptions(__rove_host_float_exceptions() | (which & FE_ALL_EXCEPT));
  return 0;
}

/* No exception traps, so raising one only sets its flag. */
weak_alias(feraiseexcept, fesetexcept);

weak int fetestexceptflag(const fexcept_t *flags, int which) { return *flags & which & FE_ALL_EXCEPT; }

weak int fegetround(void) { return __rove_host_float_rounding(); }

int __fesetround(int mode) {
  __rove_host_float_set_rounding(mode);
  return 0;
}

weak int fegetenv(fenv_t *environment) {
  unsigned rounding = __rove_host_float_rounding() << ROUNDING_SHIFT;
  *environment = (fenv_t){.__mxcsr = NO_TRAPS | rounding | __rove_host_float_exceptions()};
  return 0;
}

/* Programs seldom look at the result, and would run on without the checks that they asked for. */
static int refuse_traps(void) {
  static const char message[] =
      "rove: floating-point exceptions cannot trap, so feenableexcept has failed: test for them with "
      "fetestexcept\n";
  static _Atomic _Bool has_warned;
  if (!__c11_atomic_exchange(&has_warned, 1, __ATOMIC_RELAXED))
    write(STDERR_FILENO, message, sizeof message - 1);
  return -1;
}

weak int fesetenv(const fenv_t *environment) {
  if (environment == FE_NOMASK_ENV) return refuse_traps();
  unsigned mxcsr = environment == FE_DFL_ENV ? NO_TRAPS : environment->__mxcsr;
  __rove_host_float_set_exceptions(mxcsr & FE_ALL_EXCEPT);
  __rove_host_float_set_rounding(mxcsr >> ROUNDING_SHIFT & FE_TOWARDZERO);
  return (mxcsr & NO_TRAPS) == NO_TRAPS ? 0 : refuse_traps();
}

weak int feenableexcept(int which) { return which & FE_ALL_EXCEPT ? refuse_traps() : 0; }

weak int fedisableexcept(int which) { return 0; }

weak int fegetexcept(void) { return 0; }

/* The reverse of FLT_ROUNDS, with whose numbers Fortran's IEEE_SET_ROUNDING_MODE works. */
void __rove_set_flt_rounds(int mode) {
  __fesetround(mode == 0 ? FE_TOWARDZERO : mode == 2 ? FE_UPWARD : mode == 3 ? FE_DOWNWARD : FE_TONEAREST);
}
