/* Connects OpenBLAS to the code in support/. It is included at the end of common.h. */
#include "support/buffer.h"
#include "support/team.h"

/* The length is Fortran's: a size_t, which does not count a null character. */
void report_bad_argument(const char *routine, blasint *position, size_t length) __asm__("xerbla_");
#define xerbla_(routine, position, size) report_bad_argument(routine, position, sizeof routine - 1)

/* OpenBLAS keeps buffers of one size, which long vectors overrun. These fit the call. The drivers of level 2 copy
 * up to two vectors there, and begin the second on a new page. Level 3 gets its buffers from `multiply`. */
#define BUFFER_FOR(elements) BUFFER((size_t)(elements) * COMPSIZE * SIZE + 4096)
#define BUFFER_OF_KIND_0 NULL
#define BUFFER_OF_KIND_1 BUFFER_FOR(2L * n)
#define blas_memory_alloc(kind) BUFFER_OF_KIND_##kind
#define blas_memory_free(buffer) release_buffer(buffer)
#undef STACK_ALLOC
#undef STACK_FREE
#define STACK_ALLOC(count, type, buffer) buffer = BUFFER((size_t)(count) * sizeof(type))
#define STACK_FREE(buffer) release_buffer(buffer)
/* The drivers of syr2 and its kin put their second vector of m elements in the second half. */
#define BUFFER_SIZE (2 * m * COMPSIZE * SIZE)

/* Runs a driver of level 3 that updates `rows` by `columns` elements with sums of `depth` products. */
static inline void multiply(driver *routine, blas_arg_t *arguments, enum division division, long rows, long columns,
                            long depth) {
    long most = MAX(MAX(rows, columns), depth);
    size_t line_bytes = (MIN(depth, GEMM_Q)) * COMPSIZE * SIZE;
    struct product product = {
        .routine = routine,
        .arguments = arguments,
        .division = division,
        .rows = rows,
        .columns = columns,
        .multiplications = (double)rows * columns * depth * COMPSIZE * COMPSIZE,
        .a_bytes = __builtin_align_up(line_bytes * (MIN(most, GEMM_P)), BUFFER_ALIGNMENT),
        /* syrk packs a block of A behind those of B. */
        .b_bytes = line_bytes * (MIN(most, GEMM_R + GEMM_P)),
    };
    __rove_blas_multiply(&product);
}
#define multiply(routine, ...) multiply((driver *)(routine), __VA_ARGS__)
