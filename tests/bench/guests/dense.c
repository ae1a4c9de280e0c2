/* Calls of the BLAS and LAPACK. With the argument `dgemm` it times that routine at several sizes, and else others. */
#include "timing.h"

#include <cblas.h>
#include <stdlib.h>
#include <string.h>

void dgetrf_(int *, int *, double *, int *, int *, int *);
void dgesv_(int *, int *, double *, int *, int *, double *, int *, int *);
void dpotrf_(const char *, int *, double *, int *, int *, size_t);
void dgeqrf_(int *, int *, double *, int *, double *, double *, int *, int *);
void dsyev_(const char *, const char *, int *, double *, int *, double *, double *, int *, int *, size_t, size_t);

enum { ELEMENTS = 2000 * 2000 };
static double a[ELEMENTS], b[ELEMENTS], c[ELEMENTS], values[2000];
static float single_a[ELEMENTS], single_b[ELEMENTS], single_c[ELEMENTS];
static int pivots[2000], info, room = ELEMENTS;

/* Repeats a call for a twentieth of a second, after one that touches its memory. */
#define TIME(call, ...)                                                                                                \
    do {                                                                                                               \
        call;                                                                                                          \
        long calls = 0;                                                                                                \
        double start = nanoseconds(), elapsed;                                                                         \
        for (long batch = 1; (elapsed = nanoseconds() - start) < 5e7; calls += batch, batch += batch / 2 + 1) {        \
            for (long again = 0; again < batch; again++)                                                               \
                call;                                                                                                  \
        }                                                                                                              \
        if (info != 0)                                                                                                 \
            abort();                                                                                                   \
        printf(__VA_ARGS__);                                                                                           \
        printf(" %f\n", elapsed / calls);                                                                              \
    } while (0)

#define GEMM(routine, left, right, m, n, k, one, a, b, zero, c)                                                        \
    routine(CblasColMajor, left, right, m, n, k, one, a, left == CblasTrans ? k : m, b, right == CblasTrans ? n : k,   \
            zero, c, m)

static void time_dgemm(void) {
    int orders[] = {8, 31, 64, 100, 257, 500, 1000, 2000};
    for (int i = 0; i < sizeof orders / sizeof *orders; i++) {
        int n = orders[i];
        TIME(GEMM(cblas_dgemm, CblasNoTrans, CblasNoTrans, n, n, n, 1, a, b, 0, c), "%d", n);
    }
    TIME(GEMM(cblas_dgemm, CblasTrans, CblasNoTrans, 777, 777, 777, 1, a, b, 0, c), "777, A'B");
    TIME(GEMM(cblas_dgemm, CblasNoTrans, CblasTrans, 1500, 1500, 32, 1, a, b, 1, c), "1500x1500x32, AB'");
    TIME(GEMM(cblas_dgemm, CblasNoTrans, CblasNoTrans, 20000, 10, 50, 1, a, b, 0, c), "20000x10x50");
}

/* Each factorization destroys its matrix, so it gets a copy. */
static double *copy(int n, double diagonal) {
    memcpy(c, a, sizeof *c * n * n);
    for (int i = 0; i < n; i++)
        c[i * n + i] += diagonal;
    return c;
}

static void time_others(void) {
    int n = 500, small = 100, large = 1000, one = 1;
    float single_one[2] = {1}, single_zero[2] = {0};
    double double_one[2] = {1}, double_zero[2] = {0};
    TIME(GEMM(cblas_sgemm, CblasNoTrans, CblasNoTrans, n, n, n, 1, single_a, single_b, 0, single_c), "sgemm 500");
    TIME(GEMM(cblas_cgemm, CblasNoTrans, CblasNoTrans, n, n, n, single_one, single_a, single_b, single_zero, single_c),
         "cgemm 500");
    TIME(GEMM(cblas_zgemm, CblasNoTrans, CblasNoTrans, n, n, n, double_one, a, b, double_zero, c), "zgemm 500");
    TIME(cblas_daxpy(large, 0.5, a, 1, c, 1), "daxpy 1000");
    TIME(cblas_ddot(large, a, 1, b, 1), "ddot 1000");
    TIME(cblas_dnrm2(large, a, 1), "dnrm2 1000");
    TIME(cblas_dgemv(CblasColMajor, CblasNoTrans, n, n, 1, a, n, b, 1, 0, c, 1), "dgemv 500");
    TIME(cblas_dgemv(CblasColMajor, CblasTrans, n, n, 1, a, n, b, 1, 0, c, 1), "dgemv 500, A'x");
    TIME(cblas_dsymv(CblasColMajor, CblasLower, n, 1, a, n, b, 1, 0, c, 1), "dsymv 500");
    TIME(dgetrf_(&small, &small, copy(small, 0), &small, pivots, &info), "dgetrf 100");
    TIME(dgesv_(&large, &one, copy(large, 0), &large, pivots, memcpy(values, b, sizeof values), &large, &info),
         "dgesv 1000");
    TIME(dpotrf_("L", &large, copy(large, large), &large, &info, 1), "dpotrf 1000");
    TIME(dgeqrf_(&large, &large, copy(large, 0), &large, values, b, &room, &info), "dgeqrf 1000");
    TIME(dsyev_("V", "L", &n, copy(n, 0), &n, values, b, &room, &info, 1, 1), "dsyev 500");
}

int main(int count, char **arguments) {
    for (int i = 0; i < ELEMENTS; i++) {
        single_a[i] = a[i] = drand48() - 0.5;
        single_b[i] = b[i] = drand48() - 0.5;
    }
    if (count > 1 && strcmp(arguments[1], "dgemm") == 0)
        time_dgemm();
    else
        time_others();
}
