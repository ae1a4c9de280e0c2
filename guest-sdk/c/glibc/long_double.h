/* musl computes many functions of a 128-bit `long double` as those of a double, with its precision and its range. The
 * ones here are more precise than x86-64's 64 bits. With 49 bits to spare, plain series and textbook formulas do. */
#pragma once
#include <float.h>
#include <math.h>

/* Whether a series has converged. */
static inline int is_negligible(long double term, long double sum) { return fabsl(term) <= fabsl(sum) * LDBL_EPSILON; }

/* A result that is all but a number of 64 bits is taken to be that number, so that log10l(1000) is 3, as on x86-64. */
static inline long double snap(long double result) {
  int exponent;
  long double fraction = frexpl(result, &exponent), rounded = roundl(fraction * 0x1p64L) * 0x1p-64L;
  return isfinite(result) && fabsl(fraction - rounded) < 0x1p-96L ? scalbnl(rounded, exponent) : result;
}
