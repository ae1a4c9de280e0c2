/* 128-bit vectors of real or complex numbers, so that each kernel is written once for all four types.
 *
 * No kernel looks at the alignment of an address, so a result depends only on the values and the increments. */
#pragma once
#include "common.h"

#include <stdbool.h>

#define INLINE static inline __attribute__((always_inline))
#define UNROLLED _Pragma("clang loop unroll(full)")
/* For the loop that takes other increments, and what is left after the vectors. */
#define SCALAR _Pragma("clang loop vectorize(disable) interleave(disable) unroll(disable)")

/* Whether OpenBLAS has defined a macro, as 1, when it compiles a variant of a kernel. */
#define IS(macro) (sizeof QUOTED(macro) == sizeof "1")
#define QUOTED(text) #text

enum { LANES = 16 / SIZE, WIDTH = LANES / COMPSIZE };
typedef FLOAT vector __attribute__((vector_size(16), aligned(SIZE), may_alias));

#ifdef DOUBLE
#define PAIRS(even, odd) ((vector){even, odd})
#define SWAPPED_PAIRS 1, 0
#else
#define PAIRS(even, odd) ((vector){even, odd, even, odd})
#define SWAPPED_PAIRS 1, 0, 3, 2
#endif

/* OpenBLAS passes a complex number as two parameters. */
#ifdef COMPLEX
typedef FLOAT _Complex number;
#define PARAMETER(name) FLOAT name##_r, FLOAT name##_i
#define ARGUMENT(name) name##_r, name##_i
#define NUMBER(name) __builtin_complex(name##_r, name##_i)
#else
typedef FLOAT number;
#define PARAMETER(name) FLOAT name
#define ARGUMENT(name) name
#define NUMBER(name) name
#endif

INLINE vector load(const void *from) { return *(const vector *)from; }
INLINE void store(void *to, vector value) { *(vector *)to = value; }
INLINE vector splat(FLOAT value) { return PAIRS(value, value); }
INLINE vector swap_pairs(vector value) { return __builtin_shufflevector(value, value, SWAPPED_PAIRS); }

INLINE number conjugate_if(bool condition, number value) {
#ifdef COMPLEX
    return condition ? ~value : value;
#else
    return value;
#endif
}

/* The sum of the absolute values of the real and the imaginary part. */
INLINE FLOAT size_of(number value) {
    FLOAT real = __builtin_elementwise_abs(__real__ value);
    return IS(COMPLEX) ? real + __builtin_elementwise_abs(__imag__ value) : real;
}

/* A number that is ready to multiply vectors, or their conjugates. */
struct factor {
    vector direct, crossed;
};

INLINE struct factor factor(number value, bool conjugates) {
    FLOAT real = __real__ value, imaginary = __imag__ value;
    if (IS(COMPLEX) && conjugates)
        return (struct factor){PAIRS(real, -real), splat(imaginary)};
    return (struct factor){splat(real), PAIRS(-imaginary, imaginary)};
}

INLINE vector times(struct factor factor, vector value) {
    return IS(COMPLEX) ? factor.direct * value + factor.crossed * swap_pairs(value) : factor.direct * value;
}

/* A dot product in the making. */
struct sum {
    vector direct, crossed;
};

INLINE void add_product(struct sum *sum, vector first, vector second) {
    sum->direct += first * second;
    if (IS(COMPLEX))
        sum->crossed += first * swap_pairs(second);
}

/* Of the even lanes, or the odd ones. */
INLINE FLOAT sum_of_lanes(vector value, int parity) {
    return LANES == 2 ? value[parity] : value[parity] + value[LANES - 2 + parity];
}

INLINE number total(struct sum sum, bool conjugates_first) {
    FLOAT even = sum_of_lanes(sum.direct, 0), odd = sum_of_lanes(sum.direct, 1);
#ifdef COMPLEX
    FLOAT crossed_even = sum_of_lanes(sum.crossed, 0), crossed_odd = sum_of_lanes(sum.crossed, 1);
    return conjugates_first ? __builtin_complex(even + odd, crossed_even - crossed_odd)
                            : __builtin_complex(even - odd, crossed_even + crossed_odd);
#else
    return even + odd;
#endif
}

/* A sum waits for the one before it, so a reduction keeps this many apart. */
enum { CHAINS = 4 };

/* How many of `n` elements a loop of vectors does, if it takes `step` at a time. */
INLINE long in_vectors(long n, long step, bool is_contiguous) { return is_contiguous && n > 0 ? n & -step : 0; }

/* Returns `x` if its elements are neighbours, and else a copy in `buffer`. */
INLINE number *contiguous(long n, FLOAT *x, long increment, FLOAT *buffer) {
    if (increment != 1)
        COPY_K(n, x, increment, buffer, 1);
    return (number *)(increment == 1 ? x : buffer);
}
