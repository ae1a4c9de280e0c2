/* On Linux a large block of new memory is zero, and programs rely on that by mistake. wasi-libc's
 * allocator leaves a word of its own where the memory used to end, so that part is cleared. */
#include <stdint.h>
#include <string.h>

/* From this size on, glibc maps fresh pages. */
#define LARGE (128 << 10)

void *__real_malloc(size_t size);

static uint64_t end_of_memory(void) { return (uint64_t)__builtin_wasm_memory_size(0) << 16; }

void *__wrap_malloc(size_t size) {
  if (size < LARGE)
    return __real_malloc(size);
  uint64_t old_end = end_of_memory();
  char *block = __real_malloc(size);
  uint64_t start = (uintptr_t)block;
  if (block && start < old_end && end_of_memory() != old_end)
    memset(block, 0, old_end - start < size ? old_end - start : size);
  return block;
}
