/* The depot, through which kept blocks pass from threads that free them to threads that need them, a
 * list at a time. */
#include "kept.h"

#include <errno.h>

#include "libc.h"
#include "lock.h"

_Thread_local struct kept __rove_kept;

static struct {
  volatile int lock[1];
  _Atomic size_t count;
  struct block *_Atomic lists[CLASSES];
} depot;

void __rove_deposit_blocks(void) {
  struct kept *kept = &__rove_kept;
  LOCK(depot.lock);
  for (size_t class = 0; class < CLASSES; class++) {
    struct block *first = kept->lists[class].first;
    if (!first)
      continue;
    first->next_list = depot.lists[class], first->count = kept->lists[class].count;
    depot.lists[class] = first, depot.count++;
    kept->lists[class].first = NULL, kept->lists[class].count = 0;
  }
  kept->bytes = 0;
  UNLOCK(depot.lock);
}

void __rove_stop_keeping_blocks(void) {
  __rove_deposit_blocks();
  __rove_kept.is_closed = true;
}

static struct block *withdraw(size_t class) {
  if (!depot.lists[class])
    return NULL;
  LOCK(depot.lock);
  struct block *first = depot.lists[class];
  if (first)
    depot.lists[class] = first->next_list, depot.count--;
  UNLOCK(depot.lock);
  return first;
}

void __rove_empty_depot(void) {
  for (size_t class = 0; class < CLASSES && depot.count; class++)
    for (struct block *block; (block = withdraw(class));)
      for (struct block *next; block; block = next) {
        next = block->next;
        __rove_heap_release(block);
      }
}

/* Only the heap can join small blocks into a larger one, and a few kept ones would be in its way. */
static void *take(size_t size, size_t alignment, size_t *used) {
  void *block = __rove_heap_take(size, alignment, !depot.count, used);
  if (block)
    return block;
  if (size >= LARGE || !depot.count)
    __rove_deposit_blocks();
  __rove_empty_depot();
  return __rove_heap_take(size, alignment, true, used);
}

void *__rove_allocate(size_t size, size_t alignment, enum contents contents) {
  size_t used;
  void *block = take(size, alignment, &used);
  if (!block)
    errno = ENOMEM;
  /* On Linux a large block of new memory is zero, and programs rely on that by mistake. */
  else if (contents == ZEROED || (size >= LARGE && used < size))
    __rove_clear(block, used);
  return block;
}

void *__rove_refill(size_t class) {
  struct kept *kept = &__rove_kept;
  struct block *first = kept->is_closed ? NULL : withdraw(class);
  if (!first)
    return __rove_allocate(size_of_class(class), ALIGNMENT, ANY);
  kept->lists[class].first = first->next;
  kept->lists[class].count = first->count - 1;
  kept->bytes += (first->count - 1) * size_of_class(class);
  return first;
}
