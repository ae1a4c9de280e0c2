/* The complex functions. musl builds the others on these. Those of a double know the results for infinities and NaNs. */
#include <complex.h>

#include "long_double.h"

/* Beyond this, tanh is 1 in all 113 bits. */
#define TANH_END 64

static int is_finite(long double complex z) { return isfinite(creall(z)) && isfinite(cimagl(z)); }

/* A zero keeps its sign, also beside a factor that has overflowed. */
static long double times(long double large, long double small) {
  return small ? large * small : copysignl(1, large) * small;
}

weak long double complex csqrtl(long double complex z) {
  if (!is_finite(z) || !z) return csqrt(z);
  long double x = creall(z), y = cimagl(z);
  /* The sum below must neither overflow nor lose bits. */
  long double scale = fmaxl(fabsl(x), fabsl(y)) > 1 ? 0.5L : 0x1p64L, square = scale * scale;
  long double larger = sqrtl((fabsl(x) * square + hypotl(x * square, y * square)) / 2) / scale;
  long double smaller = fabsl(y) / larger / 2;
  return x >= 0 ? CMPLXL(larger, copysignl(smaller, y)) : CMPLXL(smaller, copysignl(larger, y));
}

weak long double complex cexpl(long double complex z) {
  if (!is_finite(z)) return cexp(z);
  long double modulus = expl(creall(z));
  return CMPLXL(modulus * cosl(cimagl(z)), times(modulus, sinl(cimagl(z))));
}

weak long double complex csinhl(long double complex z) {
  if (!is_finite(z)) return csinh(z);
  long double x = creall(z), y = cimagl(z);
  return CMPLXL(sinhl(x) * cosl(y), times(coshl(x), sinl(y)));
}

weak long double complex ccoshl(long double complex z) {
  if (!is_finite(z)) return ccosh(z);
  long double x = creall(z), y = cimagl(z);
  return CMPLXL(coshl(x) * cosl(y), times(sinhl(x), sinl(y)));
}

weak long double complex ctanhl(long double complex z) {
  if (!is_finite(z)) return ctanh(z);
  long double x = creall(z), sine = sinl(cimagl(z)), cosine = cosl(cimagl(z));
  if (fabsl(x) > TANH_END) return CMPLXL(copysignl(1, x), 4 * sine * cosine * expl(-2 * fabsl(x)));
  /* Both terms are positive, so nothing cancels. */
  long double denominator = sinhl(x) * sinhl(x) + cosine * cosine;
  return CMPLXL(sinhl(x) * coshl(x) / denominator, sine * cosine / denominator);
}

/* musl's rounds its result to floats. */
weak long double complex catanl(long double complex z) {
  if (!is_finite(z)) return catan(z);
  long double x = creall(z), y = fabsl(cimagl(z)), distance = hypotl(x, y - 1);
  long double real = atan2l(2 * x, (1 - y) * (1 + y) - x * x) / 2;
  return CMPLXL(real, copysignl(log1pl(4 * (y / distance) / distance) / 4, cimagl(z)));
}
