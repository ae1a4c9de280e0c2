/* Around wasi-libc's allocator, which has one spin lock. Each thread keeps the small blocks that it
 * frees, and hands them out again without the lock. What it has no room for goes to a depot, a list
 * at a time, for any thread to take. They all stay ordinary blocks of that allocator. */
#include <sched.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "../thread.h"
#include "room.h"

/* From this size on, glibc maps fresh pages. */
#define LARGE (128 << 10)
/* The allocator's blocks hold 12, 28, 44... bytes. */
#define SMALLEST 12
#define STEP 16
#define CLASSES 256
#define MOST_KEPT (1 << 20)

void *__real_malloc(size_t size);
void __real_free(void *block);
/* Absent if the program brings its own allocator. */
__attribute__((weak)) size_t malloc_usable_size(void *block);

struct block {
  struct block *next;
  /* In the first of a list in the depot. */
  struct block *next_list;
  size_t count;
};

static _Thread_local struct {
  size_t bytes;
  bool is_closed;
  struct {
    struct block *first;
    size_t count;
  } lists[CLASSES];
} kept;

static struct {
  _Atomic bool is_locked;
  _Atomic size_t count;
  struct block *_Atomic lists[CLASSES];
} depot;

static size_t size_of_class(size_t class) { return SMALLEST + STEP * class; }

static void lock_depot(void) {
  while (depot.is_locked || __c11_atomic_exchange(&depot.is_locked, true, __ATOMIC_ACQUIRE))
    sched_yield();
}

static void deposit_all(void) {
  lock_depot();
  for (size_t class = 0; class < CLASSES; class++) {
    struct block *first = kept.lists[class].first;
    if (!first)
      continue;
    first->next_list = depot.lists[class], first->count = kept.lists[class].count;
    depot.lists[class] = first, depot.count++;
    kept.lists[class].first = NULL, kept.lists[class].count = 0;
  }
  kept.bytes = 0;
  depot.is_locked = false;
}

static struct block *withdraw(size_t class) {
  if (!depot.lists[class])
    return NULL;
  lock_depot();
  struct block *first = depot.lists[class];
  if (first)
    depot.lists[class] = first->next_list, depot.count--;
  depot.is_locked = false;
  return first;
}

static void empty_depot(void) {
  for (size_t class = 0; class < CLASSES && depot.count; class++)
    for (struct block *block; (block = withdraw(class));)
      for (struct block *next; block; block = next) {
        next = block->next;
        __real_free(block);
      }
}

void __rove_stop_keeping_blocks(void) {
  deposit_all();
  kept.is_closed = true;
}

/* Only the allocator can join small blocks into a larger one, and a few kept ones would be in its way. */
size_t __rove_make_room(size_t size) {
  if (size >= LARGE && depot.count) {
    deposit_all();
    empty_depot();
  }
  return __builtin_wasm_memory_size(0);
}

bool __rove_review_room(size_t pages, bool has_failed) {
  if (has_failed)
    deposit_all();
  if (has_failed || __builtin_wasm_memory_size(0) != pages)
    empty_depot();
  return has_failed;
}

static uint64_t end_of_memory(void) { return (uint64_t)__builtin_wasm_memory_size(0) << 16; }

/* On Linux a large block of new memory is zero, and programs rely on that by mistake. The allocator
 * leaves a word of its own where the memory used to end, so that part is cleared. */
static void *take_new(size_t size) {
  uint64_t old_end = end_of_memory();
  char *block;
  WITH_ROOM(size, block = __real_malloc(size));
  uint64_t start = (uintptr_t)block;
  if (size >= LARGE && block && start < old_end && end_of_memory() != old_end)
    memset(block, 0, old_end - start < size ? old_end - start : size);
  return block;
}

__attribute__((noinline)) static void *take_elsewhere(size_t size, size_t class) {
  struct block *first = class < CLASSES && !kept.is_closed ? withdraw(class) : NULL;
  if (!first)
    return take_new(size);
  kept.lists[class].first = first->next;
  kept.lists[class].count = first->count - 1;
  kept.bytes += (first->count - 1) * size_of_class(class);
  return first;
}

void *__wrap_malloc(size_t size) {
  size_t class = size <= size_of_class(CLASSES - 1) ? (size + STEP - 1 - SMALLEST) / STEP : CLASSES;
  struct block *block = class < CLASSES ? kept.lists[class].first : NULL;
  if (!block)
    return take_elsewhere(size, class);
  kept.lists[class].first = block->next;
  kept.lists[class].count--;
  kept.bytes -= size_of_class(class);
  return block;
}

void __wrap_free(void *freed) {
  struct block *block = freed;
  if (!block)
    return;
  size_t class = malloc_usable_size ? (malloc_usable_size(block) - SMALLEST) / STEP : CLASSES;
  if (class >= CLASSES || kept.is_closed)
    return __real_free(block);
  block->next = kept.lists[class].first;
  kept.lists[class].first = block;
  kept.lists[class].count++;
  kept.bytes += size_of_class(class);
  if (kept.bytes >= MOST_KEPT)
    deposit_all();
}
