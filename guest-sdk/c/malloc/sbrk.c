/* The program's break lies in a block of the heap. When something else has been allocated after that
 * block, the break moves on to a new one, as it does on Linux when malloc has moved it. */
#include <errno.h>
#include <stdint.h>
#include <unistd.h>

#include "heap.h"
#include "libc.h"
#include "lock.h"

static volatile int lock[1];
static char *block;
static size_t size;

static bool resize(intptr_t change) {
  if ((change < 0 && -(size_t)change > size) || !__rove_heap_resize(block, size + change))
    return false;
  if (change > 0)
    __rove_clear(block + size, change);
  size += change;
  return true;
}

/* Returns the break as it was, or null. */
static char *move_break(intptr_t change) {
  /* sbrk(0) moves on too, because programs take its result for the start of the next call's memory. */
  if (!block || (change >= 0 && !__rove_heap_is_last(block))) {
    char *fresh = __rove_heap_take_last();
    if (!fresh)
      return NULL;
    block = fresh, size = 0;
  }
  return resize(change) ? block + size - change : NULL;
}

weak void *sbrk(intptr_t change) {
  LOCK(lock);
  char *before = move_break(change);
  UNLOCK(lock);
  if (!before)
    errno = ENOMEM;
  return before ?: (void *)-1;
}

weak int brk(void *wanted) {
  LOCK(lock);
  intptr_t change = (char *)wanted - (block + size);
  bool has_moved = block && (char *)wanted >= block && resize(change);
  UNLOCK(lock);
  if (!has_moved)
    errno = ENOMEM;
  return has_moved ? 0 : -1;
}
