/* The standard's allocation functions. They are weak, so that a program can bring its own. musl calls
 * the __libc_ forms where it must not depend on the program. */
#include <errno.h>
#include <limits.h>
#include <malloc.h>
#include <stdlib.h>
#include <string.h>

#include "kept.h"

static bool is_small(size_t size) { return size <= size_of_class(CLASSES - 1); }

void *__libc_malloc(size_t size) {
  if (!is_small(size))
    return __rove_allocate(size, ALIGNMENT, ANY);
  struct kept *kept = &__rove_kept;
  size_t class = class_of(size);
  struct block *block = kept->lists[class].first;
  if (!block)
    return __rove_refill(class);
  kept->lists[class].first = block->next;
  kept->lists[class].count--;
  kept->bytes -= size_of_class(class);
  return block;
}

void __libc_free(void *freed) {
  struct kept *kept = &__rove_kept;
  struct block *block = freed;
  if (!block)
    return;
  size_t size = usable_size(block), class = (size - size_of_class(0)) / ALIGNMENT;
  if (class >= CLASSES || kept->is_closed)
    return __rove_heap_release(block);
  if (block == kept->lists[class].first)
    __rove_bad_free();
  block->next = kept->lists[class].first;
  kept->lists[class].first = block;
  kept->lists[class].count++;
  kept->bytes += size;
  if (kept->bytes >= MOST_KEPT)
    __rove_deposit_blocks();
}

static void *fail(int error) {
  errno = error;
  return NULL;
}

void *__libc_calloc(size_t count, size_t each) {
  size_t size;
  if (__builtin_mul_overflow(count, each, &size))
    return fail(ENOMEM);
  if (!is_small(size))
    return __rove_allocate(size, ALIGNMENT, ZEROED);
  void *block = __libc_malloc(size);
  return block ? memset(block, 0, size) : NULL;
}

void *__libc_realloc(void *old, size_t size) {
  if (!old)
    return __libc_malloc(size);
  if (!size) {
    __libc_free(old);
    return NULL;
  }
  size_t room = usable_size(old);
  /* Between small blocks a copy is cheaper than the heap's lock. */
  if (is_small(size) && is_small(room) ? class_of(size) == class_of(room) : __rove_heap_resize(old, size))
    return old;
  void *block = __libc_malloc(size);
  if (block) {
    memcpy(block, old, room < size ? room : size);
    __libc_free(old);
  }
  return block;
}

weak_alias(__libc_malloc, malloc);
weak_alias(__libc_free, free);
weak_alias(__libc_calloc, calloc);
weak_alias(__libc_realloc, realloc);

weak size_t malloc_usable_size(void *block) { return block ? usable_size(block) : 0; }

/* As in glibc, an alignment that is no power of two is rounded up to one. */
static void *take_aligned(size_t alignment, size_t size) {
  if (alignment <= ALIGNMENT)
    return __libc_malloc(size);
  if (alignment > LARGEST)
    return fail(ENOMEM);
  return __rove_allocate(size, 1UL << (LONG_BIT - __builtin_clzl(alignment - 1)), ANY);
}

/* None of these calls another, since a program may have its own version of one in terms of the next. */
weak_alias(take_aligned, memalign);
weak_alias(take_aligned, aligned_alloc);

weak int posix_memalign(void **result, size_t alignment, size_t size) {
  if (alignment < sizeof(void *) || __builtin_popcountl(alignment) != 1)
    return EINVAL;
  void *block = take_aligned(alignment, size);
  if (block)
    *result = block;
  return block ? 0 : ENOMEM;
}
