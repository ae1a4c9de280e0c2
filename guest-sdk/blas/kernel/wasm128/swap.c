#include "vector.h"

int CNAME(long n, long, long, PARAMETER(unused), FLOAT *first, long incx, FLOAT *second, long incy, FLOAT *, long) {
    number *x = (number *)first, *y = (number *)second;
    long done = in_vectors(n, WIDTH, incx == 1 && incy == 1);
    for (long i = 0; i < done; i += WIDTH) {
        vector old = load(x + i);
        store(x + i, load(y + i));
        store(y + i, old);
    }
    SCALAR for (long i = done; i < n; i++) {
        number old = x[i * incx];
        x[i * incx] = y[i * incy];
        y[i * incy] = old;
    }
    return 0;
}
