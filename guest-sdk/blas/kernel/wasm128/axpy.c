/* y += alpha x, or alpha conj(x). */
#include "vector.h"

int CNAME(long n, long, long, PARAMETER(alpha), FLOAT *from, long incx, FLOAT *to, long incy, FLOAT *, long) {
    number *x = (number *)from, *y = (number *)to, scale = NUMBER(alpha);
    if (scale == 0)
        return 0;
    long done = in_vectors(n, WIDTH, incx == 1 && incy == 1);
    struct factor scaling = factor(scale, IS(CONJ));
    for (long i = 0; i < done; i += WIDTH)
        store(y + i, load(y + i) + times(scaling, load(x + i)));
    SCALAR for (long i = done; i < n; i++)
        y[i * incy] += scale * conjugate_if(IS(CONJ), x[i * incx]);
    return 0;
}
