/* The names in glibc's <math.h> that musl lacks. */
#include <math.h>

weak double gamma(double x) { return lgamma(x); }
weak float gammaf(float x) { return lgammaf(x); }
weak int finitel(long double x) { return __builtin_isfinite(x); }
weak int (isinf)(double x) { return __builtin_isinf_sign(x); }
weak int isinff(float x) { return __builtin_isinf_sign(x); }
weak int isinfl(long double x) { return __builtin_isinf_sign(x); }
weak int (isnan)(double x) { return __builtin_isnan(x); }
weak int isnanf(float x) { return __builtin_isnan(x); }
weak int isnanl(long double x) { return __builtin_isnan(x); }
weak double roundeven(double x) { return __builtin_roundeven(x); }
weak float roundevenf(float x) { return __builtin_roundevenf(x); }
weak double nextup(double x) { return nextafter(x, INFINITY); }
weak float nextupf(float x) { return nextafterf(x, INFINITY); }
weak double nextdown(double x) { return nextafter(x, -INFINITY); }
weak float nextdownf(float x) { return nextafterf(x, -INFINITY); }
