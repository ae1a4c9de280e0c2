#include "room.h"

void *__real_calloc(size_t count, size_t size);

void *__wrap_calloc(size_t count, size_t size) {
  void *block;
  WITH_ROOM(count * size, block = __real_calloc(count, size));
  return block;
}
