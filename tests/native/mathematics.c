// flags: -fno-builtin
/* Last bits may differ, as docs/guest.md says. So results are compared to fewer digits, or where they must be exact. */
#define _GNU_SOURCE
#include <math.h>

#include "show.h"

static double between(double low, double high) { return low + (high - low) * (draw() >> 11) * 0x1p-53; }

/* It shows 54 bits, one more than a double has, and far enough from the 64 of x86-64 for rounding to agree. */
static void show_long(const char *name, long double x, long double result) {
  if (!result || !isfinite(result)) {
    printf("%s(%Lg) = %Lg\n", name, x, isnan(result) ? NAN : result);
    return;
  }
  int scale = 53 - ilogbl(result);
  printf("%s(%Lg) = %La\n", name, x, scalbnl(roundl(scalbnl(result, scale)), -scale));
}

static const double corners[] = {0, -0.0, 1, -1, 2, -2, 0.5, -2.5, 3, 1000, -1000, 0x1p-70, INFINITY, -INFINITY, NAN};

#define TRY(name, low, high)                                                                                  \
  for (size_t i = 0; i < COUNT(corners) + 5; i++) {                                                           \
    double x = i < COUNT(corners) ? corners[i] : between(low, high), result = name(x);                        \
    float single = name##f(x);                                                                                \
    printf("%s(%g) = %.10g %.3g\n", #name, x, isnan(result) ? NAN : result, isnan(single) ? NAN : single);    \
    show_long(#name, x, name##l(x));                                                                          \
  }

int main(void) {
  TRY(sin, -9, 9) TRY(cos, -9, 9) TRY(tan, -9, 9) TRY(asin, -1, 1) TRY(acos, -1, 1) TRY(atan, -9, 9)
  TRY(exp, -9000, 9000) TRY(exp2, -90, 90) TRY(exp10, -20, 20) TRY(expm1, -1, 1) TRY(log, 0, 9) TRY(log2, 0, 9)
  TRY(log10, 0, 9) TRY(log1p, -1, 1) TRY(sinh, -2, 2) TRY(cosh, -9, 9) TRY(tanh, -2, 2) TRY(asinh, -9, 9)
  TRY(acosh, 1, 9) TRY(atanh, -1, 1) TRY(sqrt, 0, 9) TRY(cbrt, -9, 9) TRY(erf, -5, 5) TRY(erfc, 0, 9)
  TRY(tgamma, -9, 200) TRY(lgamma, -9, 200) TRY(rint, -9, 9)
  for (size_t i = 0; i < COUNT(corners) * COUNT(corners); i++)
    show_long("pow", corners[i / COUNT(corners)], powl(corners[i / COUNT(corners)], corners[i % COUNT(corners)]));

  /* Programs truncate these to integers. */
  for (long n = 1, ten = 10, factorial = 1; n < 16; factorial *= n++, ten *= 10)
    printf("%d %d %d %d %d %d %d\n", log10(ten) == n, pow(10, n) == ten, powl(10, n) == ten,
           log2(1 << n) == n, log2l(1 << n) == n, hypot(3 * n, 4 * n) == 5 * n, (long)round(tgamma(n)) == factorial);
}
