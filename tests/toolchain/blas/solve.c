/* LAPACK from C, in the three usual ways, and from several threads at once. */
#include <assert.h>
#include <cblas.h>
#include <lapacke.h>
#include <math.h>
#include <string.h>

/* Most C programs leave out the hidden lengths of strings, and declare the routines themselves. */
void cholesky(char *, int *, double *, int *, int *) __asm__("dpotrf_");

enum { N = 70, CALLERS = 4 };

/* The second difference, whose eigenvalues are known. */
static double *fill(double *a) {
    for (int i = 0; i < N * N; i++)
        a[i] = i / N == i % N ? 2 : abs(i / N - i % N) == 1 ? -1 : 0;
    return a;
}

int main(void) {
    static double a[N * N], b[N], x[N];
    int pivots[N], n = N, one = 1, info;
    for (int i = 0; i < N; i++)
        x[i] = i;
    cblas_dgemv(CblasRowMajor, CblasNoTrans, N, N, 1, fill(a), N, x, 1, 0, b, 1);
    assert(LAPACKE_dgesv(LAPACK_ROW_MAJOR, N, 1, a, N, pivots, b, 1) == 0);
    for (int i = 0; i < N; i++)
        assert(fabs(b[i] - x[i]) < 1e-10);

    cholesky("L", &n, fill(a), &n, &info);
    assert(info == 0 && a[0] == sqrt(2));
    LAPACK_dpotrf("U", &one, (double[]){-1}, &one, &info);
    assert(info == 1);

    static double vectors[CALLERS][N * N], values[CALLERS][N];
#pragma omp parallel for num_threads(CALLERS)
    for (int caller = 0; caller < CALLERS; caller++)
        assert(LAPACKE_dsyev(LAPACK_COL_MAJOR, 'V', 'L', N, fill(vectors[caller]), N, values[caller]) == 0);
    for (int i = 0; i < N; i++)
        assert(fabs(values[0][i] - (2 - 2 * cos((i + 1) * M_PI / (N + 1)))) < 1e-13);
    for (int caller = 1; caller < CALLERS; caller++)
        assert(memcmp(vectors[caller], vectors[0], sizeof vectors[0]) == 0);
    puts("solved");
}
