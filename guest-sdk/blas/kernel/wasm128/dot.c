/* The sum of x y, or of conj(x) y. */
#include "vector.h"

number CNAME(long n, FLOAT *first, long incx, FLOAT *second, long incy) {
    number *x = (number *)first, *y = (number *)second;
    long done = in_vectors(n, CHAINS * WIDTH, incx == 1 && incy == 1);
    struct sum sums[CHAINS] = {};
    for (long i = 0; i < done; i += CHAINS * WIDTH) {
        UNROLLED for (int chain = 0; chain < CHAINS; chain++)
            add_product(&sums[chain], load(x + i + chain * WIDTH), load(y + i + chain * WIDTH));
    }
    UNROLLED for (int chain = 1; chain < CHAINS; chain++) {
        sums[0].direct += sums[chain].direct;
        sums[0].crossed += sums[chain].crossed;
    }
    number sum = total(sums[0], IS(CONJ));
    SCALAR for (long i = done; i < n; i++)
        sum += conjugate_if(IS(CONJ), x[i * incx]) * y[i * incy];
    return sum;
}
