#include_next <math.h>

#ifndef _ROVE_MATH_H
#define _ROVE_MATH_H

#ifndef __FAST_MATH__
#undef math_errhandling
#define math_errhandling (MATH_ERRNO | MATH_ERREXCEPT)
#endif

/* It is -1 for minus infinity. */
#ifndef __cplusplus
#undef isinf
#define isinf(x) __builtin_isinf_sign(x)
#endif

__BEGIN_DECLS
#ifdef _DEFAULT_SOURCE
double gamma(double);
float gammaf(float);
int finitel(long double);
int isinff(float);
int isinfl(long double);
int isnanf(float);
int isnanl(long double);
long double lgammal_r(long double, int *);
#endif

#ifdef _GNU_SOURCE
double roundeven(double);
float roundevenf(float);
double nextup(double);
float nextupf(float);
double nextdown(double);
float nextdownf(float);

#define M_El 2.718281828459045235360287471352662498L
#define M_LOG2El 1.442695040888963407359924681001892137L
#define M_LOG10El 0.434294481903251827651128918916605082L
#define M_LN2l 0.693147180559945309417232121458176568L
#define M_LN10l 2.302585092994045684017991454684364208L
#define M_PIl 3.141592653589793238462643383279502884L
#define M_PI_2l 1.570796326794896619231321691639751442L
#define M_PI_4l 0.785398163397448309615660845819875721L
#define M_1_PIl 0.318309886183790671537767526745028724L
#define M_2_PIl 0.636619772367581343075535053490057448L
#define M_2_SQRTPIl 1.128379167095512573896158903121545172L
#define M_SQRT2l 1.414213562373095048801688724209698079L
#define M_SQRT1_2l 0.707106781186547524400844362104849039L

#define M_Ef 2.718281828459f
#define M_LOG2Ef 1.442695040889f
#define M_LOG10Ef 0.434294481903f
#define M_LN2f 0.693147180560f
#define M_LN10f 2.302585092994f
#define M_PIf 3.141592653590f
#define M_PI_2f 1.570796326795f
#define M_PI_4f 0.785398163397f
#define M_1_PIf 0.318309886184f
#define M_2_PIf 0.636619772368f
#define M_2_SQRTPIf 1.128379167096f
#define M_SQRT2f 1.414213562373f
#define M_SQRT1_2f 0.707106781187f
#endif
__END_DECLS
#endif
