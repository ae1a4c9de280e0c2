/* Each thread keeps the small blocks that it frees, and hands them out again without the heap's lock.
 * To the heap they are still in use. */
#pragma once
#include "heap.h"

enum { CLASSES = 256, MOST_KEPT = 1 << 20 };

struct block {
  struct block *next;
  /* In the first of a list in the depot. */
  struct block *next_list;
  size_t count;
};

extern _Thread_local struct kept {
  size_t bytes;
  bool is_closed;
  struct {
    struct block *first;
    size_t count;
  } lists[CLASSES];
} __rove_kept;

static inline size_t size_of_class(size_t class) { return SMALLEST_CHUNK - HEADER + ALIGNMENT * class; }

/* The size must not be over LARGEST. The class of one that is not small is CLASSES or more. */
static inline size_t class_of(size_t size) { return (chunk_size_for(size) - SMALLEST_CHUNK) / ALIGNMENT; }

/* Takes a block when the thread has none of its class. */
void *__rove_refill(size_t class);

/* Returns the depot's blocks to the heap. */
void __rove_empty_depot(void);

/* Passes the thread's blocks on, for any thread to take. */
void __rove_deposit_blocks(void);
