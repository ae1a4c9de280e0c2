#include "room.h"

void *__real_aligned_alloc(size_t alignment, size_t size);

void *__wrap_aligned_alloc(size_t alignment, size_t size) {
  void *block;
  WITH_ROOM(size, block = __real_aligned_alloc(alignment, size));
  return block;
}
