/* Functions whose last bit differs between musl and glibc for one argument in eight or more, and for which a textbook
 * formula gives glibc's. */
#include <math.h>

#include "math_errors.h"

weak float exp10f(float x) {
  float result = pow(10, x);
  NOTE_ERROR(result, x, x, result == 0)
  return result;
}
weak_alias(exp10f, pow10f);

weak float hypotf(float x, float y) {
  float result = isinf(x) || isinf(y) ? INFINITY : sqrt((double)x * x + (double)y * y);
  NOTE_ERROR(result, x, y, 0)
  return result;
}

#define DEFINE_TANH(type, suffix)                                                                   \
  weak type tanh##suffix(type x) {                                                                  \
    type size = fabs##suffix(x) > 22 ? 22 : fabs##suffix(x);                                        \
    type less_one = expm1##suffix(size >= 1 ? 2 * size : -2 * size);                                \
    return copysign##suffix(size >= 1 ? 1 - 2 / (less_one + 2) : less_one / (less_one + 2), x);     \
  }

DEFINE_TANH(double, )
DEFINE_TANH(float, f)
