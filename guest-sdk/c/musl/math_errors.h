/* musl's mathematical functions only raise flags. glibc's set errno too, and programs test that. */
#pragma once
#include <errno.h>
#include <math.h>

/* A variable `result` has been computed from `x` and `y`. `underflows` says whether it is an error if that is zero or
 * subnormal. A normal result costs one test. */
#define NOTE_ERROR(result, x, y, underflows)                                                     \
  if (__builtin_expect(!isnormal(result), 0)) {                                                  \
    if (isnan(result) && !isnan(x) && !isnan(y))                                                 \
      errno = EDOM;                                                                              \
    else if (isfinite(x) && isfinite(y) && (isinf(result) || (!isnan(result) && (underflows))))  \
      errno = ERANGE;                                                                            \
  }
