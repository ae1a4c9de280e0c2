/* Memory for the length of one call. A small buffer is on the stack, so that short calls take no lock. */
#pragma once
#include <stdlib.h>

enum { BUFFER_ALIGNMENT = 64, BUFFER_ON_STACK = 16 << 10 };

/* Ends the program if there is no memory, since no routine of the BLAS can report that. */
void *__rove_blas_allocate(size_t bytes);

/* The word before a buffer is the block to free, or null. */
static inline void *take_buffer(size_t bytes, char *stack) {
    char *block = bytes > BUFFER_ON_STACK ? __rove_blas_allocate(bytes + BUFFER_ALIGNMENT) : NULL;
    void **buffer = (void **)__builtin_align_up((block ? block : stack) + sizeof block, BUFFER_ALIGNMENT);
    buffer[-1] = block;
    return buffer;
}

#define BUFFER(bytes) take_buffer(bytes, __builtin_alloca(BUFFER_ON_STACK + BUFFER_ALIGNMENT))

static inline void release_buffer(void *buffer) {
    if (buffer && ((void **)buffer)[-1])
        free(((void **)buffer)[-1]);
}
