/* A plane rotation with a real cosine and sine. */
#include "vector.h"

int CNAME(long n, FLOAT *first, long incx, FLOAT *second, long incy, FLOAT c, FLOAT s) {
    number *x = (number *)first, *y = (number *)second;
    long done = in_vectors(n, WIDTH, incx == 1 && incy == 1);
    for (long i = 0; i < done; i += WIDTH) {
        vector old_x = load(x + i), old_y = load(y + i);
        store(y + i, c * old_y - s * old_x);
        store(x + i, c * old_x + s * old_y);
    }
    SCALAR for (long i = done; i < n; i++) {
        number old_x = x[i * incx], old_y = y[i * incy];
        y[i * incy] = c * old_y - s * old_x;
        x[i * incx] = c * old_x + s * old_y;
    }
    return 0;
}
