// memory: 64
// checkpoints: 5
/* Small blocks that threads have freed serve a request of any size, by any call, before memory grows. */
#include "check.h"
#include <pthread.h>

enum { LARGE = 24 << 20, BLOCK = 200 };

static void *allocate_and_free_small_blocks(void *bytes) {
    void **last = NULL, **block;
    for (size_t count = 0; count < (size_t)bytes / BLOCK; count++) {
        CHECK(block = malloc(BLOCK));
        *block = last, last = block;
    }
    for (; (block = last); free(block))
        last = *block;
    return NULL;
}

int main(void) {
    size_t pages = 0;
    for (int way = 0; way < 5; way++) {
        pthread_t thread;
        CHECK(!pthread_create(&thread, NULL, allocate_and_free_small_blocks, (void *)(20 << 20)));
        CHECK(!pthread_join(thread, NULL));
        allocate_and_free_small_blocks((void *)(30 << 20));
        pages = pages ?: __builtin_wasm_memory_size(0);
        void *aligned = NULL, *volatile large = way == 0   ? malloc(LARGE)
                                                : way == 1 ? calloc(LARGE, 1)
                                                : way == 2 ? realloc(aligned, LARGE)
                                                : way == 3 ? aligned_alloc(64, LARGE)
                                                           : (posix_memalign(&aligned, 64, LARGE), aligned);
        CHECK(large && __builtin_wasm_memory_size(0) < pages + 64);
        free(large);
    }
}
