// threads: 5
// flags: -lblas
// Nearly all the time passes inside calls of level 3. Their sums round, and must give the same bits with any team, in
// any rounding mode, and when several threads call at once.
#include "check.h"

#include <cblas.h>
#include <fenv.h>
#include <pthread.h>
#include <string.h>

enum { N = 189, CALLERS = 3 };
typedef double matrix[N * N];
static matrix a, b, alone, shared, of_caller[CALLERS];

static void *compute(void *result) {
    double *c = memcpy(result, b, sizeof(matrix));
    cblas_dgemm(CblasColMajor, CblasNoTrans, CblasTrans, N, N, N, 0.1, a, N, b, N, 0.3, c, N);
    cblas_dsymm(CblasColMajor, CblasRight, CblasUpper, N, N, 0.1, a, N, b, N, 0.7, c, N);
    cblas_dsyrk(CblasColMajor, CblasUpper, CblasNoTrans, N, N, 0.1, b, N, 0.9, c, N);
    cblas_dsyr2k(CblasColMajor, CblasLower, CblasTrans, N, N, 0.1, a, N, b, N, 0.9, c, N);
    cblas_dsyr2k(CblasColMajor, CblasUpper, CblasNoTrans, N, N, 0.1, a, N, b, N, 0.9, c, N);
    cblas_dtrsm(CblasColMajor, CblasLeft, CblasLower, CblasNoTrans, CblasNonUnit, N, N, 1, a, N, c, N);
    cblas_dtrsm(CblasColMajor, CblasRight, CblasUpper, CblasTrans, CblasNonUnit, N, N, 1, a, N, c, N);
    cblas_dtrmm(CblasColMajor, CblasRight, CblasLower, CblasNoTrans, CblasNonUnit, N, N, 1, a, N, c, N);
    return c;
}

static void compare_teams(void) {
    openblas_set_num_threads(1);
    compute(alone);
    for (int threads = 2; threads <= 5; threads++) {
        openblas_set_num_threads(threads);
        CHECK(openblas_get_num_threads() == threads);
        CHECK(memcmp(compute(shared), alone, sizeof alone) == 0);
    }
    printf("%a\n", cblas_dasum(N * N, alone, 1));
}

/* LAPACK's eigenvalues must not depend on whether it also updates the rest of the matrix, so a product of one row or
 * one column must round as that part of a larger one does. */
static void compare_shapes(void) {
    static double row[N], column[N];
    cblas_dgemm(CblasColMajor, CblasTrans, CblasNoTrans, N, N, N, 0.1, a, N, b, N, 0, alone, N);
    cblas_dgemm(CblasColMajor, CblasTrans, CblasNoTrans, 1, N, N, 0.1, a, N, b, N, 0, row, 1);
    cblas_dgemm(CblasColMajor, CblasTrans, CblasNoTrans, N, 1, N, 0.1, a, N, b, N, 0, column, N);
    for (int i = 0; i < N; i++)
        CHECK(row[i] == alone[i * N] && column[i] == alone[i]);
}

int main(void) {
    for (int i = 0; i < N * N; i++) {
        a[i] = drand48() + (i % (N + 1) == 0) * N;
        b[i] = drand48();
    }
    compare_shapes();
    fesetround(FE_UPWARD);
    compare_teams();
    fesetround(FE_TONEAREST);
    compare_teams();

#pragma omp parallel for
    for (int caller = 0; caller < CALLERS; caller++)
        CHECK(memcmp(compute(of_caller[caller]), alone, sizeof alone) == 0);

    pthread_t threads[CALLERS];
    for (int caller = 0; caller < CALLERS; caller++)
        CHECK(pthread_create(&threads[caller], NULL, compute, of_caller[caller]) == 0);
    for (int caller = 0; caller < CALLERS; caller++) {
        CHECK(pthread_join(threads[caller], NULL) == 0);
        CHECK(memcmp(of_caller[caller], alone, sizeof alone) == 0);
    }
}
