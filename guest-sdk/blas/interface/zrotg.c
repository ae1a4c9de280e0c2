/* Replaces OpenBLAS's, whose results are wrong for very large and very small arguments. */
#include "kernel/wasm128/vector.h"

#include <tgmath.h>

#ifdef CBLAS
void CNAME(void *first, void *second, FLOAT *cosine, void *sine) {
#else
void NAME(FLOAT *first, FLOAT *second, FLOAT *cosine, FLOAT *sine) {
#endif
    number *a = (number *)first, *s = (number *)sine, b = *(number *)second;
    if (b == 0) {
        *cosine = 1;
        *s = 0;
        return;
    }
    FLOAT size = fabs(*a), norm = hypot(size, fabs(b));
    number direction = size == 0 ? 1 : *a / size;
    *cosine = size / norm;
    *s = direction * (conj(b) / norm);
    *a = direction * norm;
}
