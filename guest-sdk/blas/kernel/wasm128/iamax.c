/* The position, from 1, of the first of the largest elements. As in the reference, a NaN counts only if it is first. */
#include "vector.h"

/* For complex numbers, each is in two lanes. */
INLINE vector sizes(const number *x) {
    vector parts = __builtin_elementwise_abs(load(x));
    return IS(COMPLEX) ? parts + swap_pairs(parts) : parts;
}

INLINE vector larger(vector best, vector other) {
#ifdef DOUBLE
    return __builtin_wasm_pmax_f64x2(best, other);
#else
    return __builtin_wasm_pmax_f32x4(best, other);
#endif
}

long CNAME(long n, FLOAT *values, long incx) {
    if (n <= 0 || incx <= 0)
        return 0;
    number *x = (number *)values;
    FLOAT largest = size_of(x[0]);
    long done = in_vectors(n, CHAINS * WIDTH, incx == 1), position = 0;
    vector best[CHAINS];
    UNROLLED for (int chain = 0; chain < CHAINS; chain++)
        best[chain] = splat(largest);
    for (long i = 0; i < done; i += CHAINS * WIDTH) {
        UNROLLED for (int chain = 0; chain < CHAINS; chain++)
            best[chain] = larger(best[chain], sizes(x + i + chain * WIDTH));
    }
    UNROLLED for (int chain = 1; chain < CHAINS; chain++)
        best[0] = larger(best[0], best[chain]);
    UNROLLED for (int lane = 0; lane < LANES; lane++)
        largest = best[0][lane] > largest ? best[0][lane] : largest;

    if (largest > size_of(x[0])) {
        while (position + WIDTH < done && !__builtin_reduce_or(sizes(x + position) == largest))
            position += WIDTH;
        SCALAR while (position + 1 < done && size_of(x[position]) != largest)
            position++;
    }
    SCALAR for (long i = done; i < n; i++) {
        if (size_of(x[i * incx]) > largest) {
            largest = size_of(x[i * incx]);
            position = i;
        }
    }
    return position + 1;
}
