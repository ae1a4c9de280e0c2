/* The Euclidean norm. Squares are summed as doubles, and again with a scale if they leave that type's range. */
#include "vector.h"

#include <float.h>

typedef FLOAT pair __attribute__((vector_size(2 * SIZE), aligned(SIZE), may_alias));
typedef double doubles __attribute__((vector_size(16)));

INLINE double sum_of_squares(long n, const FLOAT *x, long incx, double scale) {
    long done = in_vectors(n, CHAINS * 2 / COMPSIZE, incx == 1);
    doubles sums[CHAINS] = {};
    for (long i = 0; i < done * COMPSIZE; i += CHAINS * 2) {
        UNROLLED for (int chain = 0; chain < CHAINS; chain++) {
            doubles values = __builtin_convertvector(((const pair *)(x + i))[chain], doubles) * scale;
            sums[chain] += values * values;
        }
    }
    UNROLLED for (int chain = 1; chain < CHAINS; chain++)
        sums[0] += sums[chain];
    double sum = sums[0][0] + sums[0][1];
    SCALAR for (long i = done; i < n; i++) {
        UNROLLED for (int part = 0; part < COMPSIZE; part++) {
            double value = x[i * incx * COMPSIZE + part] * scale;
            sum += value * value;
        }
    }
    return sum;
}

FLOAT CNAME(long n, FLOAT *x, long incx) {
    double sum = sum_of_squares(n, x, incx, 1);
    /* Below this, the squares that have underflowed could matter. */
    bool is_tiny = sum < DBL_MIN / (DBL_EPSILON * DBL_EPSILON);
    if (!IS(DOUBLE) || !(is_tiny || sum == INFINITY))
        return sqrt(sum);
    /* Scaled by either, the square of every element that matters is a normal number. */
    double scale = is_tiny ? 0x1p600 : 0x1p-600;
    return sqrt(sum_of_squares(n, x, incx, scale)) / scale;
}
