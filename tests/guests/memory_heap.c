// threads: 2
// checkpoints: 8
/* Blocks of every size and alignment keep their contents while others come, grow and go, also when the
 * program grows the memory behind the heap's back. Once all are freed, the heap is as empty as before. */
#include "check.h"
#include <errno.h>
#include <malloc.h>
#include <omp.h>
#include <string.h>
#include <unistd.h>

enum { SLOTS = 200, STEPS = 12000 };

struct slot {
    unsigned char *bytes, mark;
    size_t size;
};

static uint32_t next(uint32_t *state) { return (*state = *state * 1664525 + 1013904223) >> 8; }

static void expect_filled(const unsigned char *bytes, size_t size, unsigned char mark) {
    CHECK(!size || (bytes[0] == mark && !memcmp(bytes, bytes + 1, size < 64 ? size - 1 : 63)));
    for (size_t index = size; index > 0; index -= index < 509 ? index : 509)
        CHECK(bytes[index - 1] == mark);
}

static void replace(struct slot *slot, uint32_t *state) {
    size_t size = 1 + next(state) % (16 << next(state) % 16), alignment = 16;
    expect_filled(slot->bytes, slot->size, slot->mark);
    uint32_t way = next(state) % 4;
    if (way == 0) {
        CHECK(slot->bytes = realloc(slot->bytes, size));
        expect_filled(slot->bytes, size < slot->size ? size : slot->size, slot->mark);
    } else {
        free(slot->bytes);
        alignment <<= way == 1 ? next(state) % 11 : 0;
        CHECK(slot->bytes = way == 1 ? memalign(alignment, size) : way == 2 ? calloc(size, 1) : malloc(size));
        expect_filled(slot->bytes, way == 2 ? size : 0, 0);
    }
    void *volatile address = slot->bytes;
    CHECK((uintptr_t)address % alignment == 0 && malloc_usable_size(address) >= size);
    memset(slot->bytes, slot->mark = next(state) | 1, slot->size = size);
}

static void churn(uint32_t state) {
    struct slot slots[SLOTS] = {0};
    for (int step = 0; step < STEPS; step++) {
        replace(&slots[next(&state) % SLOTS], &state);
        if (step % 100 == 0 && step < 1000)
            memset((char *)(__builtin_wasm_memory_grow(0, 1) << 16), 0xff, 1 << 16);
    }
    for (struct slot *slot = slots; slot < slots + SLOTS; slot++) {
        expect_filled(slot->bytes, slot->size, slot->mark);
        free(slot->bytes);
    }
    malloc_trim(0);
}

static void refusals(void) {
    volatile size_t huge = SIZE_MAX - 8;
    void *volatile block = malloc(100), *volatile result, *aligned;
    result = malloc(huge);
    CHECK(!result && *(volatile int *)&errno == ENOMEM);
    CHECK(!(result = calloc(huge, 2)) && !(result = realloc(block, huge)) && !(result = memalign(64, huge)));
    CHECK(posix_memalign(&aligned, 24, 8) == EINVAL && !(result = realloc(block, 0)));
}

static void the_break_moves(void) {
    char *start = sbrk(0);
    CHECK(sbrk(5000) == start && sbrk(1 << 20) == start + 5000);
    memset(start, 1, 5000 + (1 << 20));
    CHECK(!brk(start + 100) && sbrk(8000) == start + 100);
    expect_filled((unsigned char *)start, 100, 1);
    expect_filled((unsigned char *)start + 100, 8000, 0);

    void *volatile in_the_way = malloc(2 << 20);
    start = sbrk(0);
    CHECK(sbrk(100) == start && sbrk(-100) == start + 100 && sbrk(0) == start);
    free(in_the_way);
}

int main(void) {
    refusals();
    the_break_moves();
#pragma omp parallel
    malloc_trim(0);
    size_t before = mallinfo2().uordblks;
#pragma omp parallel
    churn(omp_get_thread_num() + 1);
    /* Each gap that the program made costs the heap a few words. */
    CHECK(mallinfo2().uordblks < before + 2000);
}
