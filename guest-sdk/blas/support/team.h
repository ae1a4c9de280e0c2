/* Shares a large product among an OpenMP team. Each element is computed by one thread, in the same order whatever the
 * part that it falls in, so the result does not depend on the team. */
#pragma once
#include <stddef.h>

/* One of OpenBLAS's drivers of level 3. It does the given ranges, or all if they are null. */
typedef int driver(void *arguments, long *rows, long *columns, void *packed_a, void *packed_b, long unused);

/* Which parts of the result are independent. */
enum division { BY_BLOCKS, BY_ROWS, BY_COLUMNS, BY_COLUMNS_OF_UPPER, BY_COLUMNS_OF_LOWER };

struct product {
    driver *routine;
    void *arguments;
    enum division division;
    long rows, columns;
    double multiplications;
    /* What each thread needs for packing. */
    size_t a_bytes, b_bytes;
};

void __rove_blas_multiply(const struct product *product);
