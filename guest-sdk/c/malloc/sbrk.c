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

/* Returns the break as it was, or null. */
static char *move_break(intptr_t change) {
  if (change < 0 && -(size_t)change > size)
    return NULL;
  if (!block || !__rove_heap_resize(block, size + change)) {
    char *fresh = __rove_heap_take_last((size_t)change);
    if (!fresh)
      return NULL;
    block = fresh, size = 0;
  }
  char *before = block + size;
  size += change;
  if (change > 0)
    __rove_clear(before, change);
  return before;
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
  bool has_moved = block && (char *)wanted >= block && __rove_heap_resize(block, size + change) &&
                   move_break(change);
  UNLOCK(lock);
  if (!has_moved)
    errno = ENOMEM;
  return has_moved ? 0 : -1;
}
