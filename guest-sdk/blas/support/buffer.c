#include "buffer.h"

#include <stdio.h>

void *__rove_blas_allocate(size_t bytes) {
    void *block = malloc(bytes);
    if (!block) {
        fprintf(stderr, "BLAS: there is no memory for a buffer of %zu bytes: raise --memory\n", bytes);
        abort();
    }
    return block;
}
