/* x *= alpha. For scal itself, zero times a NaN is a NaN. A beta of zero in other routines means that x is unset. */
#include "vector.h"

__attribute__((no_builtin)) int CNAME(long n, long, long, PARAMETER(alpha), FLOAT *values, long incx, FLOAT *, long,
                                      FLOAT *, long is_set) {
    number *x = (number *)values, scale = NUMBER(alpha);
    long done = in_vectors(n, WIDTH, incx == 1);
    if (scale == 0 && !is_set) {
        for (long i = 0; i < done; i += WIDTH)
            store(x + i, splat(0));
        SCALAR for (long i = done; i < n; i++)
            x[i * incx] = 0;
    } else if (__imag__ scale == 0) {
        /* An infinite part must not make the other a NaN. */
        for (long i = 0; i < done; i += WIDTH)
            store(x + i, __real__ scale * load(x + i));
        SCALAR for (long i = done; i < n; i++)
            x[i * incx] *= __real__ scale;
    } else {
        struct factor scaling = factor(scale, false);
        for (long i = 0; i < done; i += WIDTH)
            store(x + i, times(scaling, load(x + i)));
        SCALAR for (long i = done; i < n; i++)
            x[i * incx] *= scale;
    }
    return 0;
}
