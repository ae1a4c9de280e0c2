// The errno that mathematical functions leave.
// flags: -O0
// flags: -O2
#define _GNU_SOURCE
#include <float.h>
#include <math.h>

#include "show.h"

static volatile double corners[] = {0, 1, -1, 2, -2, 0.5, -2.5, 100, -200, 800, -800, 2e4, -2e4, 1e30, 1e-30, INFINITY, -INFINITY, NAN};

#define NOTE(call) (errno = 0, call, putchar(errno == EDOM ? 'D' : errno == ERANGE ? 'R' : errno ? '?' : '.'))
#define EACH(name, ...)                              \
  printf("\n%-10s ", #name);                         \
  for (size_t i = 0; i < COUNT(corners); i++) {      \
    double x = corners[i];                           \
    __VA_ARGS__;                                     \
  }

static volatile long double sink;
#define SHORT(name, ...) EACH(name, NOTE(sink = name(__VA_ARGS__))) EACH(name##f, NOTE(sink = name##f(__VA_ARGS__)))
#define ALL(name, ...) SHORT(name, __VA_ARGS__) EACH(name##l, NOTE(sink = name##l(__VA_ARGS__)))
#define ONE(name) ALL(name, x)
#define TWO(name) for (size_t j = 0; j < COUNT(corners); j++) { ALL(name, x, corners[j]) }

static double root(double x) { return sqrt(x); }
static void report(const char *what) { printf("%s: %s\n", what, strerror(errno)); }

int main(void) {
  ONE(sqrt) ONE(cbrt) ONE(log) ONE(log2) ONE(log10) ONE(log1p) ONE(logb) ONE(ilogb) ONE(exp) ONE(exp2) ONE(exp10)
  ONE(expm1) ONE(asin) ONE(acos) ONE(atan) ONE(sinh) ONE(cosh) ONE(tanh) ONE(asinh)
  ONE(acosh) ONE(atanh) ONE(erf) ONE(erfc) ONE(tgamma) ONE(lgamma)
  SHORT(j0, x) SHORT(j1, x) SHORT(y0, x) SHORT(y1, x) SHORT(jn, 3, x) SHORT(yn, 3, x)
  ALL(ldexp, x, 20000) ALL(scalbn, x, -20000) ALL(scalbln, x, 120)
  TWO(pow) TWO(fmod) TWO(remainder) TWO(atan2) TWO(hypot) TWO(nextafter)
#ifndef __OPTIMIZE__ /* gcc's optimizer takes these to leave errno alone. */
  ONE(sin) ONE(cos) ONE(tan)
  double sine, cosine;
  EACH(sincos, NOTE(sincos(x, &sine, &cosine)), sink = sine + cosine)
#endif
  puts("");
  SHOW_REAL(hypot(DBL_MAX * corners[1], DBL_MAX));
  SHOW_REAL(fdim(DBL_MAX * corners[1], -DBL_MAX));
  SHOW_REAL(nextafter(DBL_MAX * corners[1], INFINITY));
  SHOW(math_errhandling);

  /* The call and the test may be in other functions. */
  errno = 0;
  sink = root(corners[2]);
  report("root");
  errno = 0;
  sink = log(corners[0]);
  perror("log");
}
