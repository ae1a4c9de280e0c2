/* The error and gamma functions. */
#include "long_double.h"

/* Below this, erf's series is short, and erfc can be 1 - erf. */
#define SERIES_END 3

/* Its terms are all positive, so nothing cancels. */
static long double erf_by_series(long double x) {
  long double sum = x, term = x;
  for (int n = 3; !is_negligible(term, sum); n += 2)
    sum += term *= 2 * x * x / n;
  return M_2_SQRTPIl * expl(-x * x) * sum;
}

/* Laplace's continued fraction. */
static long double erfc_by_fraction(long double x) {
  long double denominator = x;
  for (int n = 120; n; n--)
    denominator = x + n / (2 * denominator);
  return M_2_SQRTPIl / 2 * expl(-x * x) / denominator;
}

weak long double erfl(long double x) {
  /* The underflow of erfc is no error here. */
  return fabsl(x) < SERIES_END ? erf_by_series(x) : copysignl(1 - erfc_by_fraction(fabsl(x) > 99 ? 99 : fabsl(x)), x);
}

weak long double erfcl(long double x) { return x >= SERIES_END ? erfc_by_fraction(x) : 1 - erfl(x); }

/* log Γ(x) for x > 0: Stirling's series, after Γ(x + 1) = x Γ(x) has made x large enough for it. */
static long double log_gamma(long double x) {
  static const long double coefficients[] = {1.0L / 12,   -1.0L / 360,      1.0L / 1260, -1.0L / 1680,
                                             1.0L / 1188, -691.0L / 360360, 1.0L / 156,  -3617.0L / 122400};
  if (x == 1 || x == 2)
    return 0;
  long double product = 1, sum = 0;
  for (; x < 80; x++)
    product *= x;
  for (int i = sizeof coefficients / sizeof *coefficients; i--;)
    sum = sum / (x * x) + coefficients[i];
  return (x - 0.5L) * logl(x) - x + logl(2 * M_PIl) / 2 + sum / x - logl(product);
}

static int is_pole(long double x) { return x <= 0 && x == truncl(x); }

/* For a negative x, Γ(x) Γ(1 - x) = π / sin(πx). */
weak long double lgammal_r(long double x, int *sign) {
  if (!isfinite(x) || is_pole(x))
    return lgamma_r(x, sign);
  *sign = x < 0 && fmodl(floorl(x), 2) ? -1 : 1;
  return x > 0 ? log_gamma(x) : logl(M_PIl) - logl(fabsl(sinl(M_PIl * (x - roundl(x))))) - log_gamma(1 - x);
}

weak long double lgammal(long double x) { return lgammal_r(x, &signgam); }

weak long double tgammal(long double x) {
  int sign;
  if (!isfinite(x) || is_pole(x))
    return tgamma(x);
  long double magnitude = snap(expl(lgammal_r(x, &sign)));
  return sign * magnitude;
}
