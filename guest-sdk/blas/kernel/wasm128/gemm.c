/* C += alpha A B for packed blocks, tile by tile. With TRMMKERNEL it sets C instead, and one block is a triangle.
 *
 * A complex tile is computed as a real one with twice the rows and columns, whose columns are then combined. Tiles at
 * the edges are smaller, but give an element the same operations, so its value does not depend on where it falls. */
#include "vector.h"

enum { VECTORS = GEMM_UNROLL_M / WIDTH, REAL_COLUMNS = GEMM_UNROLL_N * COMPSIZE };

#define CONJUGATES_A (IS(CN) || IS(CC))
#define CONJUGATES_B (IS(NC) || IS(CC))

typedef long halves __attribute__((vector_size(16)));
typedef long half __attribute__((aligned(SIZE), may_alias));

/* Takes up to a vector's worth of `lanes`, which is a power of two. */
INLINE vector load_some(const FLOAT *from, int lanes) {
    return lanes >= LANES ? load(from) : lanes == 1 ? splat(*from) : (vector)(halves){*(half *)from, *(half *)from};
}

INLINE void store_some(FLOAT *to, int lanes, vector value) {
    if (lanes >= LANES)
        store(to, value);
    else if (lanes == 1)
        *to = value[0];
    else
        *(half *)to = ((halves)value)[0];
}

/* The vector that begins `skipped` lanes into two others. */
INLINE vector straddling(vector first, vector second, int skipped) {
#ifdef DOUBLE
    return __builtin_shufflevector(first, second, 1, 2);
#else
    return skipped == 1   ? __builtin_shufflevector(first, second, 1, 2, 3, 4)
           : skipped == 2 ? __builtin_shufflevector(first, second, 2, 3, 4, 5)
                          : __builtin_shufflevector(first, second, 3, 4, 5, 6);
#endif
}

/* Cranelift takes three instructions to load a value into all lanes. So a row of B that fills a vector meets the lanes
 * of A by rotating instead, which is mostly a plain load. Each sum then has lanes of several columns. */
INLINE vector operand_of_b(const FLOAT *row, int length, int turn) {
    int last = length - LANES;
    if (last < 0)
        return splat(row[turn]);
    return turn <= last ? load(row + turn) : straddling(load(row + last), load(row), turn - last);
}

INLINE vector column_of(vector sums[][VECTORS], int length, int j, int i) {
    vector column = sums[j][i];
    UNROLLED for (int lane = 1; lane < LANES; lane++)
        column[lane] = sums[length < LANES ? j : (j + length - lane) % length][i][lane];
    return column;
}

struct blocks {
    long rows, depth, ldc;
    /* Of the triangle's diagonal from the block's. */
    long offset;
    struct factor alpha;
    const FLOAT *a;
};

/* `a` and `b` are the tile's strips of the packed blocks, and `diagonal` is where those of a triangle meet it. */
INLINE void tile(int rows, int columns, const struct blocks *blocks, const FLOAT *a, const FLOAT *b, FLOAT *c,
                 long diagonal) {
    int lanes = rows * COMPSIZE, vectors = (lanes + LANES - 1) / LANES, length = columns * COMPSIZE;
    long first = 0, end = blocks->depth;
    if (IS(TRMMKERNEL) && IS(LEFT) == IS(TRANSA))
        end = diagonal + (IS(LEFT) ? rows : columns);
    else if (IS(TRMMKERNEL))
        first = diagonal;

    vector sums[REAL_COLUMNS][VECTORS] = {};
    const FLOAT *last = b + end * length;
    a += first * lanes;
    SCALAR for (b += first * length; b < last; a += lanes, b += length) {
        UNROLLED for (int j = 0; j < length; j++) {
            UNROLLED for (int i = 0; i < vectors; i++)
                sums[j][i] += load_some(a + i * LANES, lanes) * operand_of_b(b, length, j);
        }
    }

    /* conj(a) b is the conjugate of a conj(b), and alpha does the conjugating. */
    vector signs = CONJUGATES_A == CONJUGATES_B ? PAIRS(-1, 1) : PAIRS(1, -1);
    UNROLLED for (int j = 0; j < columns; j++) {
        UNROLLED for (int i = 0; i < vectors; i++) {
            vector sum = column_of(sums, length, j * COMPSIZE, i);
            if (IS(COMPLEX))
                sum += signs * swap_pairs(column_of(sums, length, j * COMPSIZE + 1, i));
            FLOAT *to = c + j * blocks->ldc * COMPSIZE + i * LANES;
            vector product = times(blocks->alpha, sum);
            store_some(to, lanes, IS(TRMMKERNEL) ? product : load_some(to, lanes) + product);
        }
    }
}

INLINE void strip(int columns, long column, const struct blocks *blocks, const FLOAT *b, FLOAT *c) {
    b += column * blocks->depth * COMPSIZE;
    c += column * blocks->ldc * COMPSIZE;
    long row = 0;
#define TILE(rows)                                                                                                     \
    (tile(rows, columns, blocks, blocks->a + row * blocks->depth * COMPSIZE, b, c + row * COMPSIZE,                    \
          IS(LEFT) ? blocks->offset + row : column - blocks->offset),                                                  \
     row += rows)
    while (row + GEMM_UNROLL_M <= blocks->rows)
        TILE(GEMM_UNROLL_M);
    if (GEMM_UNROLL_M > 4 && blocks->rows & 4)
        TILE(4);
    if (GEMM_UNROLL_M > 2 && blocks->rows & 2)
        TILE(2);
    if (blocks->rows & 1)
        TILE(1);
}

#ifdef TRMMKERNEL
int CNAME(long m, long n, long k, PARAMETER(alpha), FLOAT *a, FLOAT *b, FLOAT *c, long ldc, long offset) {
#else
int CNAME(long m, long n, long k, PARAMETER(alpha), FLOAT *a, FLOAT *b, FLOAT *c, long ldc) {
    long offset = 0;
#endif
    struct blocks blocks = {m, k, ldc, offset, factor(NUMBER(alpha), CONJUGATES_A), a};
    long column = 0;
    for (; column + GEMM_UNROLL_N <= n; column += GEMM_UNROLL_N)
        strip(GEMM_UNROLL_N, column, &blocks, b, c);
    if (GEMM_UNROLL_N > 2 && n & 2)
        strip(2, column, &blocks, b, c);
    if (n & 1)
        strip(1, n - 1, &blocks, b, c);
    return 0;
}
