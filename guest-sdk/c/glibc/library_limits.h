/* The limits of what this folder adds to the C library. */
#pragma once

enum {
  /* The highest n of printf's `%n$`, as in glibc. */
  NUMBERED_ARGUMENTS = 4096,
  /* One printf reaches a stream without a buffer in one write, if it is no longer than this. */
  PRINTED_AT_ONCE = 2048,
  /* qsort takes this much from the stack, and more from malloc. */
  SORT_BYTES_ON_STACK = 1024,
  /* qsort moves larger elements once, after it has sorted pointers to them. */
  LARGEST_MERGED_ELEMENT = 32,
};
