/* Around wasi-libc's allocator, which has one spin lock: each thread keeps the small blocks that it
 * frees, and hands them out again without the lock. They stay ordinary blocks of that allocator. */
#include <stdint.h>
#include <string.h>

#include "thread.h"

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

static _Thread_local struct {
  size_t bytes;
  _Bool is_closed;
  void *first[CLASSES];
} kept;

static size_t size_of_class(size_t class) { return SMALLEST + STEP * class; }

static void give_all_back(void) {
  for (size_t class = 0; class < CLASSES; class++)
    for (void *block; (block = kept.first[class]); __real_free(block))
      kept.first[class] = *(void **)block;
  kept.bytes = 0;
}

void __rove_stop_keeping_blocks(void) {
  give_all_back();
  kept.is_closed = 1;
}

static uint64_t end_of_memory(void) { return (uint64_t)__builtin_wasm_memory_size(0) << 16; }

/* On Linux a large block of new memory is zero, and programs rely on that by mistake. The allocator
 * leaves a word of its own where the memory used to end, so that part is cleared. */
__attribute__((noinline)) static void *take_new(size_t size) {
  uint64_t old_end = end_of_memory();
  char *block = __real_malloc(size);
  if (!block && kept.bytes) {
    give_all_back();
    block = __real_malloc(size);
  }
  uint64_t start = (uintptr_t)block;
  if (size >= LARGE && block && start < old_end && end_of_memory() != old_end)
    memset(block, 0, old_end - start < size ? old_end - start : size);
  return block;
}

void *__wrap_malloc(size_t size) {
  size_t class = (size + STEP - 1 - SMALLEST) / STEP;
  void *block = size <= size_of_class(CLASSES - 1) ? kept.first[class] : NULL;
  if (!block)
    return take_new(size);
  kept.first[class] = *(void **)block;
  kept.bytes -= size_of_class(class);
  return block;
}

__attribute__((noinline)) static void give_back(void *block) {
  /* Otherwise sizes that are no longer asked for would fill the room for good. */
  if (kept.bytes >= MOST_KEPT)
    give_all_back();
  __real_free(block);
}

void __wrap_free(void *block) {
  if (!block)
    return;
  size_t class = malloc_usable_size ? (malloc_usable_size(block) - SMALLEST) / STEP : CLASSES;
  if (class >= CLASSES || kept.bytes >= MOST_KEPT || kept.is_closed)
    return give_back(block);
  *(void **)block = kept.first[class];
  kept.first[class] = block;
  kept.bytes += size_of_class(class);
}
