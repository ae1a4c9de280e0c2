/* The work of gemmtr, on which LAPACK's symmetric factorizations rest. OpenBLAS does it column by column, and leaves a
 * complex B conjugated. Here the triangle is halved until nearly all of it is rectangles for gemm. */
#include "kernel/wasm128/vector.h"

enum { SMALL_TRIANGLE = 16 };

struct update {
    bool is_lower;
    /* As OpenBLAS counts them: 1 transposes, and 2 conjugates. */
    int operation_a, operation_b;
    long depth;
    number alpha, *a, *b, beta, *c;
    long lda, ldb, ldc;
};

/* Adds a block of the product to beta times `to`. */
static void update_block(const struct update *u, long row, long column, long rows, long columns, number beta,
                         number *to, long ld) {
    static int (*const drivers[4][4])(blas_arg_t *, BLASLONG *, BLASLONG *, FLOAT *, FLOAT *, BLASLONG) = {
        {GEMM_NN, GEMM_NT, GEMM_NR, GEMM_NC},
        {GEMM_TN, GEMM_TT, GEMM_TR, GEMM_TC},
        {GEMM_RN, GEMM_RT, GEMM_RR, GEMM_RC},
        {GEMM_CN, GEMM_CT, GEMM_CR, GEMM_CC},
    };
    blas_arg_t arguments = {
        .m = rows,
        .n = columns,
        .k = u->depth,
        .alpha = (void *)&u->alpha,
        .a = u->a + row * (u->operation_a & 1 ? u->lda : 1),
        .lda = u->lda,
        .b = u->b + column * (u->operation_b & 1 ? 1 : u->ldb),
        .ldb = u->ldb,
        .beta = &beta,
        .c = to,
        .ldc = ld,
    };
    multiply(drivers[u->operation_a][u->operation_b], &arguments, BY_BLOCKS, rows, columns, u->depth);
}

static void update_small_triangle(const struct update *u, long first, long order) {
    number square[SMALL_TRIANGLE][SMALL_TRIANGLE];
    update_block(u, first, first, order, order, 0, square[0], SMALL_TRIANGLE);
    for (long j = 0; j < order; j++) {
        number *column = u->c + first + (first + j) * u->ldc;
        for (long i = u->is_lower ? j : 0; i < (u->is_lower ? order : j + 1); i++)
            column[i] = square[j][i] + (u->beta == 0 ? 0 : u->beta == 1 ? column[i] : u->beta * column[i]);
    }
}

static void update_triangle(const struct update *u, long first, long order) {
    if (order <= SMALL_TRIANGLE)
        return update_small_triangle(u, first, order);
    long half = __builtin_align_up(order / 2, SMALL_TRIANGLE / 2), rest = order - half, second = first + half;
    update_triangle(u, first, half);
    if (u->is_lower)
        update_block(u, second, first, rest, half, u->beta, u->c + second + first * u->ldc, u->ldc);
    else
        update_block(u, first, second, half, rest, u->beta, u->c + first + second * u->ldc, u->ldc);
    update_triangle(u, second, rest);
}

/* In terms of the variables of gemmt.c. */
#define UPDATE_TRIANGLE()                                                                                              \
    update_triangle(&(struct update){uplo, transa, transb, k, NUMBER(alpha), (number *)a, (number *)b, NUMBER(beta),   \
                                     (number *)c, lda, ldb, ldc},                                                      \
                    0, m)
