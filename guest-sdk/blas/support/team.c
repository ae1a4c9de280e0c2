#include "team.h"

#include "buffer.h"

#include <fenv.h>
#include <math.h>
#include <omp.h>

enum {
    /* A thread is worth waking for this many, which take some tens of microseconds. */
    MULTIPLICATIONS_FOR_A_THREAD = 1 << 20,
    /* Parts begin at multiples of the largest tile, since syr2k sums the tiles on the diagonal in another order. */
    PART_ALIGNMENT = 8,
};

/* A program may define any of these itself, and still needs the rest of this file. */
#define REPLACEABLE __attribute__((weak))

static _Atomic int chosen_threads;

REPLACEABLE void openblas_set_num_threads(int threads) { chosen_threads = threads; }
REPLACEABLE void openblas_set_num_threads_(const int *threads) { chosen_threads = *threads; }
REPLACEABLE void goto_set_num_threads(int threads) { chosen_threads = threads; }

REPLACEABLE int openblas_get_num_threads(void) {
    int threads = chosen_threads;
    const char *variable = threads > 0 ? NULL : getenv("OPENBLAS_NUM_THREADS");
    if (variable)
        threads = atoi(variable);
    if (threads <= 0)
        return omp_get_max_threads();
    return threads < omp_get_num_procs() ? threads : omp_get_num_procs();
}

REPLACEABLE int openblas_get_num_threads_(void) { return openblas_get_num_threads(); }
REPLACEABLE int openblas_get_num_procs(void) { return omp_get_num_procs(); }
REPLACEABLE int openblas_get_num_procs_(void) { return omp_get_num_procs(); }

static void compute(const struct product *product, long *rows, long *columns) {
    char *buffer = BUFFER(product->a_bytes + product->b_bytes);
    product->routine(product->arguments, rows, columns, buffer, buffer + product->a_bytes, 0);
    release_buffer(buffer);
}

/* Where a part of `length` lines begins. Parts have equal areas. */
static long boundary(enum division division, long length, int part, int parts) {
    double share = (double)part / parts;
    if (division == BY_COLUMNS_OF_UPPER)
        share = sqrt(share);
    else if (division == BY_COLUMNS_OF_LOWER)
        share = 1 - sqrt(1 - share);
    return part == parts ? length : (long)(share * length) / PART_ALIGNMENT * PART_ALIGNMENT;
}

/* How many parts lie above one another. Each thread packs its own rows and columns, so square blocks cost least. */
static int parts_down(const struct product *product, int parts) {
    if (product->division != BY_BLOCKS)
        return product->division == BY_ROWS ? parts : 1;
    int best = 1;
    for (int down = 2; down <= parts; down++) {
        if (parts % down == 0 && product->rows / down + product->columns / (parts / down) <
                                     product->rows / best + product->columns / (parts / best))
            best = down;
    }
    return best;
}

static void compute_part(const struct product *product, int part, int parts) {
    int down = parts_down(product, parts), across = parts / down;
    long rows[2], columns[2];
    for (int end = 0; end < 2; end++) {
        rows[end] = boundary(BY_ROWS, product->rows, part % down + end, down);
        columns[end] = boundary(product->division, product->columns, part / down + end, across);
    }
    if (rows[0] < rows[1] && columns[0] < columns[1])
        compute(product, rows, columns);
}

static void compute_in_team(const struct product *product, int threads) {
    fenv_t callers;
    fegetenv(&callers);
    _Atomic int parts = 0, exceptions = 0;
#pragma omp parallel num_threads(threads)
    {
        /* The threads count themselves, since Rove warns an elastic job that asks about its team. */
        int part = parts++;
#pragma omp barrier
        fenv_t own;
        fegetenv(&own);
        fesetenv(&callers);
        compute_part(product, part, parts);
        exceptions |= fetestexcept(FE_ALL_EXCEPT);
        fesetenv(&own);
    }
    feraiseexcept(exceptions);
}

void __rove_blas_multiply(const struct product *product) {
    double threads = product->multiplications / MULTIPLICATIONS_FOR_A_THREAD;
    if (threads >= 2)
        threads = omp_in_parallel() ? 1 : fmin(threads, openblas_get_num_threads());
    if (threads >= 2)
        compute_in_team(product, threads);
    else
        compute(product, NULL, NULL);
}
