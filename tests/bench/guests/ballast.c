/* Code that is never called, but stays in the module each time that this object is linked. */
#include <math.h>
#include <stdio.h>

#define SWEEP(n)                                                                  \
    static double sweep##n(int rows, double *a, double *b) {                      \
        double sum = 0;                                                           \
        for (int row = 1; row < rows; row++) {                                    \
            for (int column = 1; column < n; column++)                            \
                a[row * n + column] += b[column - 1] * a[(row - 1) * n + column]; \
            for (int column = 0; column < rows; column++)                         \
                sum += b[column] > n ? exp(a[column]) : b[row] / a[column];       \
            if (sum > n)                                                          \
                printf("%d %g\n", row, sum);                                      \
        }                                                                         \
        return sum;                                                               \
    }
#define KEEP(n) kept = sweep##n;
#define FIVE(f, n) f(n##0) f(n##1) f(n##2) f(n##3) f(n##4)
#define MANY(f, n) FIVE(f, n##0) FIVE(f, n##1) FIVE(f, n##2) FIVE(f, n##3) FIVE(f, n##4)
#define ALL(f) MANY(f, 1) MANY(f, 2) MANY(f, 3) MANY(f, 4) MANY(f, 5) MANY(f, 6) MANY(f, 7) MANY(f, 8)

ALL(SWEEP)

static void *volatile kept;

__attribute__((constructor)) static void keep(void) { ALL(KEEP) }
