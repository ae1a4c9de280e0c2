#include "room.h"

int __real_posix_memalign(void **block, size_t alignment, size_t size);

int __wrap_posix_memalign(void **block, size_t alignment, size_t size) {
  int error;
  WITH_ROOM(size, !(error = __real_posix_memalign(block, alignment, size)));
  return error;
}
