/* y += alpha A x. CONJ conjugates A, and XCONJ x. */
#include "vector.h"

enum { COLUMNS = 4 };

INLINE void add_columns(int columns, long m, number alpha, const number *a, long lda, const number *x, long incx,
                        number *y) {
    number scales[COLUMNS];
    struct factor factors[COLUMNS];
    UNROLLED for (int j = 0; j < columns; j++) {
        scales[j] = alpha * conjugate_if(IS(XCONJ), x[j * incx]);
        factors[j] = factor(scales[j], IS(CONJ));
    }
    long done = in_vectors(m, WIDTH, true);
    for (long i = 0; i < done; i += WIDTH) {
        vector sum = load(y + i);
        UNROLLED for (int j = 0; j < columns; j++)
            sum += times(factors[j], load(a + j * lda + i));
        store(y + i, sum);
    }
    SCALAR for (long i = done; i < m; i++) {
        number sum = y[i];
        UNROLLED for (int j = 0; j < columns; j++)
            sum += scales[j] * conjugate_if(IS(CONJ), a[j * lda + i]);
        y[i] = sum;
    }
}

int CNAME(long m, long n, long, PARAMETER(alpha), FLOAT *matrix, long lda, FLOAT *from, long incx, FLOAT *to, long incy,
          FLOAT *buffer) {
    number *a = (number *)matrix, *x = (number *)from, *y = contiguous(m, to, incy, buffer);
    long j = 0;
    for (; j + COLUMNS <= n; j += COLUMNS)
        add_columns(COLUMNS, m, NUMBER(alpha), a + j * lda, lda, x + j * incx, incx, y);
    for (; j < n; j++)
        add_columns(1, m, NUMBER(alpha), a + j * lda, lda, x + j * incx, incx, y);
    if (incy != 1)
        COPY_K(m, buffer, 1, to, incy);
    return 0;
}
