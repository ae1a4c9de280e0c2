// memory: 3072
// checkpoints: 6
/* One thread grows the memory while another copies into the newest part, up past 2 GiB and to the limit. */
#include "check.h"
#include <omp.h>
#include <string.h>

enum { BLOCK = 8 << 20, EDGE = 1 << 16 };
static char *blocks[512], pattern[EDGE];
static int made, finished;

int main(void) {
    memset(pattern, 0x5a, EDGE);
#pragma omp parallel num_threads(2)
    if (omp_get_thread_num() == 0) {
        while ((blocks[made] = malloc(BLOCK)))
            __atomic_add_fetch(&made, 1, __ATOMIC_SEQ_CST);
        __atomic_store_n(&finished, 1, __ATOMIC_SEQ_CST);
    } else {
        for (int next = 0; !__atomic_load_n(&finished, __ATOMIC_SEQ_CST) || next < made;)
            if (next < __atomic_load_n(&made, __ATOMIC_SEQ_CST))
                memcpy(blocks[next++] + BLOCK - EDGE, pattern, EDGE);
    }
    CHECK(made > 370 && made < 384 && (uintptr_t)blocks[made - 1] > 1u << 31);
    for (int index = 0; index < made; index++)
        CHECK(memcmp(blocks[index] + BLOCK - EDGE, pattern, EDGE) == 0);

    /* The host's own calls take high addresses too. */
    char *high = blocks[made - 1];
    strcpy(high, "from above 2 GiB\n");
    setvbuf(stdout, high + 100, _IOFBF, 100);
    fputs(high, stdout);
    CHECK(__builtin_wasm_memory_atomic_wait32((int *)(high + 400), 0, 1000) == 2);
}
