/* The one heap that malloc, mmap, sbrk and thread stacks share, so that each can reuse what another has
 * freed. heap.c manages its blocks, and kept.c the small ones that threads keep for themselves. */
#pragma once
#include <stdbool.h>
#include <stddef.h>

enum {
  /* Of every block. The word before a block holds its size, with flags in the bits that this leaves. */
  ALIGNMENT = 16,
  HEADER = sizeof(size_t),
  SMALLEST_CHUNK = 32,
  /* From this size on, glibc maps fresh pages. */
  LARGE = 128 << 10,
};

/* Far more than a rank can have, and small enough that sums of sizes do not overflow. */
#define LARGEST (1UL << 48)

enum contents { ANY, ZEROED };

/* A chunk is a block with its header. */
static inline size_t chunk_size_for(size_t size) {
  return size + HEADER < SMALLEST_CHUNK ? SMALLEST_CHUNK : __builtin_align_up(size + HEADER, ALIGNMENT);
}

static inline size_t usable_size(const void *block) { return (((const size_t *)block)[-1] & -ALIGNMENT) - HEADER; }

/* Returns a block, or null. Only its first `*used` bytes can differ from zero. */
void *__rove_heap_take(size_t size, size_t alignment, bool may_grow, size_t *used);

/* Takes a smallest block at the heap's end, where it can grow. */
void *__rove_heap_take_last(void);
bool __rove_heap_is_last(void *block);

/* Changes a block's size without moving it, if there is room. */
bool __rove_heap_resize(void *block, size_t size);

/* Makes the rest of a block, from the aligned address `second` on, a block of its own. */
void __rove_heap_split(void *block, void *second);

void __rove_heap_release(void *block);

/* How many bytes the heap has, and how many of them are free. */
void __rove_heap_measure(size_t *total, size_t *free);

/* Ends a program that has freed what is not a block in use. */
_Noreturn void __rove_bad_free(void);

/* memset to zero, which leaves alone the pages that are zero already: untouched ones cost no memory. */
void __rove_clear(void *start, size_t size);

/* Takes a block from the heap, and returns the kept ones to it rather than let it grow. */
void *__rove_allocate(size_t size, size_t alignment, enum contents contents);

/* For a thread that ends: leaves the blocks that it has kept to the others. */
void __rove_stop_keeping_blocks(void);
