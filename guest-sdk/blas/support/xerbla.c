/* The default handler of a bad argument. As in OpenBLAS it prints and returns, so LAPACK's callers get their INFO. */
#include <stdio.h>

void xerbla_(const char *routine, const int *position, size_t length) {
    printf(" ** On entry to %.*s parameter number %2d had an illegal value\n", (int)length, routine, *position);
}
