#include "room.h"

void *__real_realloc(void *old, size_t size);

void *__wrap_realloc(void *old, size_t size) {
  void *block;
  /* With no size, a null result may mean that the old block has been freed. */
  WITH_ROOM(size, (block = __real_realloc(old, size)) || !size);
  return block;
}
