/* y += alpha transpose(A) x. CONJ conjugates A, and XCONJ x. */
#include "vector.h"

enum { COLUMNS = 4 };

INLINE void add_columns(int columns, long m, number alpha, const number *a, long lda, const number *x, number *y,
                        long incy) {
    /* a conj(x) is the conjugate of conj(a) x. */
    bool conjugates = IS(CONJ) != IS(XCONJ);
    long done = in_vectors(m, WIDTH, true);
    struct sum sums[COLUMNS] = {};
    for (long i = 0; i < done; i += WIDTH) {
        vector values = load(x + i);
        UNROLLED for (int j = 0; j < columns; j++)
            add_product(&sums[j], load(a + j * lda + i), values);
    }
    number totals[COLUMNS];
    UNROLLED for (int j = 0; j < columns; j++)
        totals[j] = total(sums[j], conjugates);
    SCALAR for (long i = done; i < m; i++) {
        UNROLLED for (int j = 0; j < columns; j++)
            totals[j] += conjugate_if(conjugates, a[j * lda + i]) * x[i];
    }
    UNROLLED for (int j = 0; j < columns; j++)
        y[j * incy] += alpha * conjugate_if(IS(XCONJ), totals[j]);
}

int CNAME(long m, long n, long, PARAMETER(alpha), FLOAT *matrix, long lda, FLOAT *from, long incx, FLOAT *to, long incy,
          FLOAT *buffer) {
    number *a = (number *)matrix, *x = contiguous(m, from, incx, buffer), *y = (number *)to;
    long j = 0;
    for (; j + COLUMNS <= n; j += COLUMNS)
        add_columns(COLUMNS, m, NUMBER(alpha), a + j * lda, lda, x, y + j * incy, incy);
    for (; j < n; j++)
        add_columns(1, m, NUMBER(alpha), a + j * lda, lda, x, y + j * incy, incy);
    return 0;
}
