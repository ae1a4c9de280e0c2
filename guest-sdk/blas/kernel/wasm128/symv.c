/* y += alpha A x, for a symmetric or Hermitian A of which one triangle is stored. Each element is read once, for itself
 * and for its mirror image. With HEMVREV, A is the conjugate of what is stored. */
#include "vector.h"

enum { COLUMNS = 4 / COMPSIZE };

#define CONJUGATES_STORED IS(HEMVREV)
#define CONJUGATES_MIRRORED (IS(HEMV) && !IS(HEMVREV))

INLINE void add_columns(int columns, long first, long n, number alpha, const number *a, long lda, const number *x,
                        number *y) {
    a += first * lda;
    number scales[COLUMNS], totals[COLUMNS];
    struct factor factors[COLUMNS];
    UNROLLED for (int j = 0; j < columns; j++) {
        scales[j] = alpha * x[first + j];
        factors[j] = factor(scales[j], CONJUGATES_STORED);
    }

    long start = IS(LOWER) ? first + columns : 0, end = IS(LOWER) ? n : first;
    long done = start + in_vectors(end - start, WIDTH, true);
    struct sum sums[COLUMNS] = {};
    for (long i = start; i < done; i += WIDTH) {
        vector values = load(x + i), sum = load(y + i);
        UNROLLED for (int j = 0; j < columns; j++) {
            vector stored = load(a + j * lda + i);
            sum += times(factors[j], stored);
            add_product(&sums[j], stored, values);
        }
        store(y + i, sum);
    }
    UNROLLED for (int j = 0; j < columns; j++)
        totals[j] = total(sums[j], CONJUGATES_MIRRORED);

#define ADD_ELEMENT(i, j)                                                                                              \
    (y[i] += scales[j] * conjugate_if(CONJUGATES_STORED, a[j * lda + i]),                                              \
     totals[j] += conjugate_if(CONJUGATES_MIRRORED, a[j * lda + i]) * x[i])
    SCALAR for (long i = done; i < end; i++) {
        UNROLLED for (int j = 0; j < columns; j++)
            ADD_ELEMENT(i, j);
    }
    UNROLLED for (int j = 0; j < columns; j++) {
        UNROLLED for (int i = 0; i < columns; i++) {
            if (IS(LOWER) ? i > j : i < j)
                ADD_ELEMENT(first + i, j);
        }
        number diagonal = a[j * lda + first + j];
        y[first + j] += (IS(HEMV) ? scales[j] * __real__ diagonal : scales[j] * diagonal) + alpha * totals[j];
    }
}

int CNAME(long n, long, PARAMETER(alpha), FLOAT *matrix, long lda, FLOAT *from, long incx, FLOAT *to, long incy,
          FLOAT *buffer) {
    number *a = (number *)matrix, *y = contiguous(n, to, incy, buffer);
    number *x = contiguous(n, from, incx, buffer + n * COMPSIZE);
    long j = 0;
    for (; j + COLUMNS <= n; j += COLUMNS)
        add_columns(COLUMNS, j, n, NUMBER(alpha), a, lda, x, y);
    for (; j < n; j++)
        add_columns(1, j, n, NUMBER(alpha), a, lda, x, y);
    if (incy != 1)
        COPY_K(n, buffer, 1, to, incy);
    return 0;
}
