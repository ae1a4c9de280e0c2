/* C *= beta, before a product is added to it. */
#include "vector.h"

int CNAME(long m, long n, long, PARAMETER(beta), FLOAT *, long, FLOAT *, long, FLOAT *c, long ldc) {
    /* In a directed rounding mode, it matters which complex elements are left over after the vectors. */
    if (m == ldc && m % WIDTH == 0)
        return SCAL_K(m * n, 0, 0, ARGUMENT(beta), c, 1, NULL, 0, NULL, 0);
    for (long j = 0; j < n; j++)
        SCAL_K(m, 0, 0, ARGUMENT(beta), c + j * ldc * COMPSIZE, 1, NULL, 0, NULL, 0);
    return 0;
}
