#include "vector.h"

FLOAT CNAME(long n, FLOAT *values, long incx) {
    if (incx <= 0)
        return 0;
    number *x = (number *)values;
    long done = in_vectors(n, CHAINS * WIDTH, incx == 1);
    vector sums[CHAINS] = {};
    for (long i = 0; i < done; i += CHAINS * WIDTH) {
        UNROLLED for (int chain = 0; chain < CHAINS; chain++)
            sums[chain] += __builtin_elementwise_abs(load(x + i + chain * WIDTH));
    }
    UNROLLED for (int chain = 1; chain < CHAINS; chain++)
        sums[0] += sums[chain];
    FLOAT sum = sum_of_lanes(sums[0], 0) + sum_of_lanes(sums[0], 1);
    SCALAR for (long i = done; i < n; i++)
        sum += size_of(x[i * incx]);
    return sum;
}
