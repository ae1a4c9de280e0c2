/* A heap with boundary tags. Chunks lie end to end, and free neighbours are joined at once. Free chunks
 * are listed in bins by size, except for the room after the last chunk, which grows with the memory. */
#include "heap.h"

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "libc.h"
#include "lock.h"

enum { IS_FREE = 1, FOLLOWS_FREE = 2 };

/* A free chunk also ends with its size, so that the next one can find it. */
struct chunk {
  size_t header;
  struct chunk *next, *previous;
};

enum {
  WASM_PAGE = 1 << 16,
  /* Each size below 2^10 has its own bin. Above that, each power of two has 2^3. */
  EXACT_BITS = 10,
  EXACT_BINS = (1 << EXACT_BITS) / ALIGNMENT,
  STEP_BITS = 3,
  BINS = 384,
  /* How far to look through a bin whose chunks may be too small. */
  MOST_TRIES = 16,
};

static volatile int lock[1];
static struct chunk *bins[BINS];
static uint64_t filled_bins[BINS / 64];
/* The room after the last chunk, which is never a free one. A header fits between `end` and the memory's end. */
static char *top, *end;
/* Nothing from here to `end` has been handed out yet, so it is zero. */
static char *untouched;
static size_t total_bytes;

static struct chunk *chunk_of(void *block) { return (struct chunk *)((char *)block - HEADER); }
static char *block_of(struct chunk *chunk) { return (char *)chunk + HEADER; }
static size_t size_of(struct chunk *chunk) { return chunk->header & -ALIGNMENT; }
static struct chunk *after(struct chunk *chunk) { return (struct chunk *)((char *)chunk + size_of(chunk)); }
static void set_size(struct chunk *chunk, size_t size) { chunk->header = size | (chunk->header & FOLLOWS_FREE); }

static size_t bin_of(size_t size) {
  if (size < 1 << EXACT_BITS)
    return size / ALIGNMENT;
  size_t bits = 63 - __builtin_clzl(size);
  return EXACT_BINS + ((bits - EXACT_BITS - 1) << STEP_BITS) + (size >> (bits - STEP_BITS));
}

static void list(struct chunk *chunk, size_t size) {
  size_t bin = bin_of(size);
  *chunk = (struct chunk){size | IS_FREE, .next = bins[bin]};
  ((size_t *)after(chunk))[-1] = size;
  after(chunk)->header |= FOLLOWS_FREE;
  if (chunk->next)
    chunk->next->previous = chunk;
  bins[bin] = chunk;
  filled_bins[bin / 64] |= 1UL << bin % 64;
}

static void unlist(struct chunk *chunk) {
  size_t bin = bin_of(size_of(chunk));
  chunk->header &= ~IS_FREE;
  after(chunk)->header &= ~FOLLOWS_FREE;
  if (chunk->next)
    chunk->next->previous = chunk->previous;
  if (chunk->previous)
    chunk->previous->next = chunk->next;
  else if (!(bins[bin] = chunk->next))
    filled_bins[bin / 64] &= ~(1UL << bin % 64);
}

static void release(struct chunk *chunk) {
  struct chunk *next = after(chunk);
  if (chunk->header & FOLLOWS_FREE) {
    struct chunk *before = (struct chunk *)((char *)chunk - ((size_t *)chunk)[-1]);
    unlist(before);
    /* The header that is left behind tells of a second `free`. */
    chunk->header |= IS_FREE;
    chunk = before;
  }
  if ((char *)next == top) {
    top = (char *)chunk;
    return;
  }
  if (next->header & IS_FREE) {
    unlist(next);
    next->header |= IS_FREE;
    next = after(next);
  }
  list(chunk, (char *)next - (char *)chunk);
}

/* Returns the second part. */
static struct chunk *split(struct chunk *chunk, size_t size) {
  size_t rest = size_of(chunk) - size;
  set_size(chunk, size);
  after(chunk)->header = rest;
  return after(chunk);
}

static void trim(struct chunk *chunk, size_t size) {
  if (size_of(chunk) - size >= SMALLEST_CHUNK)
    release(split(chunk, size));
}

/* The program has grown the memory itself, so the heap goes on after a gap. A header of no size ends
 * the part before it. */
static void move_top(char *memory) {
  if (end - top >= SMALLEST_CHUNK)
    list((struct chunk *)top, end - top);
  else if (top)
    ((struct chunk *)top)->header = 0;
  untouched = top = memory + HEADER;
}

/* Sees to it that `size` bytes are free at the top, which may move. */
static bool grow(size_t size) {
  while (end - top < size) {
    size_t pages = (size - (end - top) + WASM_PAGE - 1) / WASM_PAGE;
    size_t before = __builtin_wasm_memory_grow(0, pages);
    if (before == SIZE_MAX)
      return false;
    char *memory = (char *)(before * WASM_PAGE);
    if (memory - HEADER != end)
      move_top(memory);
    total_bytes += pages * WASM_PAGE;
    end = memory + pages * WASM_PAGE - HEADER;
  }
  return true;
}

static void advance_top(size_t size) {
  top += size;
  if (top > untouched)
    untouched = top;
}

static struct chunk *take_top(size_t size) {
  struct chunk *chunk = (struct chunk *)top;
  chunk->header = size;
  advance_top(size);
  return chunk;
}

static struct chunk *find(size_t size) {
  size_t bin = bin_of(size), tries = 0;
  for (struct chunk *chunk = bins[bin]; chunk && tries++ < MOST_TRIES; chunk = chunk->next)
    if (size_of(chunk) >= size)
      return chunk;
  uint64_t larger = -2UL << bin % 64;
  for (size_t word = bin / 64; word < BINS / 64; word++, larger = -1)
    if (filled_bins[word] & larger)
      return bins[word * 64 + __builtin_ctzl(filled_bins[word] & larger)];
  return NULL;
}

/* Frees the chunk's beginning, up to where a block is aligned. */
static struct chunk *align(struct chunk *chunk, size_t alignment) {
  char *block = block_of(chunk);
  if (__builtin_is_aligned(block, alignment))
    return chunk;
  struct chunk *aligned = split(chunk, __builtin_align_up(block + SMALLEST_CHUNK, alignment) - block);
  release(chunk);
  return aligned;
}

void *__rove_heap_take(size_t size, size_t alignment, bool may_grow, size_t *used) {
  if (size > LARGEST || alignment > LARGEST)
    return NULL;
  size_t needed = chunk_size_for(size);
  size_t padded = needed + (alignment > ALIGNMENT ? alignment + SMALLEST_CHUNK : 0);
  char *zero_from = (char *)UINTPTR_MAX, *block = NULL;
  LOCK(lock);
  struct chunk *chunk = find(padded);
  if (chunk) {
    unlist(chunk);
  } else if (end - top >= padded || (may_grow && grow(padded))) {
    zero_from = untouched;
    chunk = take_top(padded);
  }
  if (chunk) {
    chunk = align(chunk, alignment);
    trim(chunk, needed);
    block = block_of(chunk);
  }
  UNLOCK(lock);
  *used = zero_from <= block ? 0 : zero_from < block + size ? zero_from - block : size;
  return block;
}

void *__rove_heap_take_last(void) {
  LOCK(lock);
  void *block = grow(SMALLEST_CHUNK) ? block_of(take_top(SMALLEST_CHUNK)) : NULL;
  UNLOCK(lock);
  return block;
}

bool __rove_heap_is_last(void *block) {
  LOCK(lock);
  bool is_last = (char *)after(chunk_of(block)) == top;
  UNLOCK(lock);
  return is_last;
}

/* Adds at least `more` bytes to the chunk, if they are free. */
static bool extend(struct chunk *chunk, size_t more) {
  struct chunk *next = after(chunk);
  if ((char *)next == top) {
    if (!grow(more) || (char *)next != top)
      return false;
    advance_top(more);
  } else {
    if (!(next->header & IS_FREE) || size_of(next) < more)
      return false;
    unlist(next);
    more = size_of(next);
  }
  set_size(chunk, size_of(chunk) + more);
  return true;
}

bool __rove_heap_resize(void *block, size_t size) {
  if (size > LARGEST)
    return false;
  struct chunk *chunk = chunk_of(block);
  size_t needed = chunk_size_for(size);
  LOCK(lock);
  bool fits = needed <= size_of(chunk) || extend(chunk, needed - size_of(chunk));
  if (fits)
    trim(chunk, needed);
  UNLOCK(lock);
  return fits;
}

void __rove_heap_split(void *block, void *second) {
  LOCK(lock);
  split(chunk_of(block), (char *)second - (char *)block);
  UNLOCK(lock);
}

void __rove_heap_release(void *block) {
  struct chunk *chunk = chunk_of(block);
  LOCK(lock);
  bool is_in_use = (char *)chunk < top && size_of(chunk) - 1 < top - (char *)chunk && !(chunk->header & IS_FREE);
  if (is_in_use)
    release(chunk);
  UNLOCK(lock);
  if (!is_in_use)
    __rove_bad_free();
}

void __rove_bad_free(void) {
  fputs("free(): the block has been freed already, or the heap is corrupt\n", stderr);
  abort();
}

void __rove_heap_measure(size_t *total, size_t *free) {
  LOCK(lock);
  *total = total_bytes;
  *free = end - top;
  for (size_t bin = 0; bin < BINS; bin++)
    for (struct chunk *chunk = bins[bin]; chunk; chunk = chunk->next)
      *free += size_of(chunk);
  UNLOCK(lock);
}

static bool is_zero(const uint64_t *page) {
  enum { WORDS = PAGESIZE / sizeof *page, AT_ONCE = 16 };
  for (size_t first = 0; first < WORDS; first += AT_ONCE) {
    uint64_t bits = 0;
    for (size_t word = first; word < first + AT_ONCE; word++)
      bits |= page[word];
    if (bits)
      return false;
  }
  return true;
}

void __rove_clear(void *start, size_t size) {
  char *from = start, *to = from + size;
  if (size >= LARGE)
    for (char *page = __builtin_align_up(from, PAGESIZE); page + PAGESIZE <= to; page += PAGESIZE)
      if (is_zero((uint64_t *)page)) {
        memset(from, 0, page - from);
        from = page + PAGESIZE;
      }
  memset(from, 0, to - from);
}
