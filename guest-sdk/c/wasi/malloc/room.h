/* What surrounds each call of wasi-libc's allocator, so that kept blocks do not make the memory grow.
 * Each wrapper has a file of its own, since a program that brings an allocator may not bring all. */
#pragma once
#include <stdbool.h>
#include <stddef.h>

/* Returns the memory's size in pages. */
size_t __rove_make_room(size_t size);
/* Returns whether to call again. */
bool __rove_review_room(size_t pages, bool has_failed);

/* `attempt` is true if it has succeeded. */
#define WITH_ROOM(size, attempt)               \
  do {                                         \
    size_t pages_ = __rove_make_room(size);    \
    if (__rove_review_room(pages_, !(attempt))) \
      (void)(attempt);                         \
  } while (0)
