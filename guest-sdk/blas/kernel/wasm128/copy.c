#include "vector.h"

/* As memcpy it would be a call of the host, which short vectors cannot afford. */
__attribute__((no_builtin)) int CNAME(long n, FLOAT *from, long incx, FLOAT *to, long incy) {
    number *x = (number *)from, *y = (number *)to;
    long done = in_vectors(n, WIDTH, incx == 1 && incy == 1);
    for (long i = 0; i < done; i += WIDTH)
        store(y + i, load(x + i));
    SCALAR for (long i = done; i < n; i++)
        y[i * incy] = x[i * incx];
    return 0;
}
