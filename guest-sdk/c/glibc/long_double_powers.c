/* Exponentials, logarithms and hyperbolic functions. At zeros, poles and infinities they are those of a double. */
#include "long_double.h"

/* Beyond this, e^x and e^-x leave the range. */
#define LARGEST_EXPONENT 11500

static long double small_expm1(long double x) {
  long double sum = x, term = x;
  for (int n = 2; !is_negligible(term, sum); n++)
    sum += term *= x / n;
  return sum;
}

/* e^x × 2^scale, which may be in range when e^x is not. */
static long double scaled_exp(long double x, int scale) {
  if (!(fabsl(x) < LARGEST_EXPONENT))
    return exp(x);
  int twos = lround(x * M_LOG2El);
  return scalbnl(1 + small_expm1(x - twos * M_LN2l), twos + scale);
}

weak long double expl(long double x) { return scaled_exp(x, 0); }

/* The underflow of e^x is no error here. */
weak long double expm1l(long double x) { return fabsl(x) < 0.5 ? small_expm1(x) : scaled_exp(x < -99 ? -99 : x, 0) - 1; }

/* log(1 + x) is 2 atanh(x / (2 + x)). */
static long double small_log1p(long double x) {
  long double power = x / (2 + x), square = power * power, sum = power;
  for (int n = 3; !is_negligible(power, sum); n += 2)
    sum += (power *= square) / n;
  return 2 * sum;
}

weak long double logl(long double x) {
  if (!(x > 0) || isinf(x))
    return log(x < 0 ? -1 : x);
  int twos;
  long double fraction = frexpl(x, &twos);
  if (fraction < M_SQRT1_2l)
    fraction *= 2, twos--;
  return twos * M_LN2l + small_log1p(fraction - 1);
}

weak long double log1pl(long double x) { return !x ? x : fabsl(x) < 0.3 ? small_log1p(x) : logl(1 + x); }
weak long double log2l(long double x) { return snap(logl(x) * M_LOG2El); }
weak long double log10l(long double x) { return snap(logl(x) * M_LOG10El); }

static long double whole_power(long double x, int count) {
  long double product = count % 2 ? x : 1;
  return count < 2 ? product : product * whole_power(x * x, count / 2);
}

weak long double powl(long double x, long double y) {
  int is_whole = y == truncl(y), is_odd = is_whole && y / 2 != truncl(y / 2);
  if (!x || !y || !isfinite(x) || !isfinite(y) || (x < 0 && !is_whole)) {
    /* The answer depends only on what kind of number each is, so doubles of the same kinds stand in. */
    double base = !isfinite(x) || !x || fabsl(x) == 1 ? x : copysignl(fabsl(x) > 1 ? 2 : 0.5, x);
    return pow(base, !isfinite(y) || !y ? y : copysignl(is_odd ? 1 : is_whole ? 2 : 0.5, y));
  }
  if (is_whole && fabsl(y) <= 64) {
    long double product = whole_power(x, fabsl(y));
    if (isnormal(product))
      return y < 0 ? 1 / product : product;
  }
  long double magnitude = snap(scaled_exp(y * logl(fabsl(x)), 0));
  return x < 0 && is_odd ? -magnitude : magnitude;
}

weak long double coshl(long double x) { return scaled_exp(x, -1) + scaled_exp(-x, -1); }

weak long double sinhl(long double x) {
  return !x ? x : fabsl(x) < 0.5 ? (small_expm1(x) - small_expm1(-x)) / 2 : scaled_exp(x, -1) - scaled_exp(-x, -1);
}

weak long double tanhl(long double x) {
  long double less_one = expm1l(-2 * fabsl(x));
  return copysignl(less_one / (less_one + 2), x);
}

/* From here on, x² + 1 is x². */
#define DWARFS_ONE 0x1p60L

weak long double asinhl(long double x) {
  long double size = fabsl(x);
  return copysignl(size > DWARFS_ONE ? logl(size) + M_LN2l : log1pl(size + x * x / (1 + sqrtl(x * x + 1))), x);
}

weak long double acoshl(long double x) {
  return x < 1 ? acosh(0) : x > DWARFS_ONE ? logl(x) + M_LN2l : log1pl(x - 1 + sqrtl((x - 1) * (x + 1)));
}
