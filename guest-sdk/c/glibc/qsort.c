/* qsort as a merge sort. Like glibc's it keeps equal elements in order, and asks only whether the earlier of two is
 * greater, so a comparison that returns `a > b` works too. */
#include <errno.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "library_limits.h"

#define INLINE static inline __attribute__((always_inline))

/* WebAssembly checks the type of a call through a pointer, so each kind of comparison has its own. */
struct sort {
  int (*compare)(const void *, const void *);
  int (*compare_with)(const void *, const void *, void *);
  void *context;
  size_t size;
  char *scratch;
};

INLINE bool is_greater(const struct sort *sort, const void *a, const void *b) {
  return (sort->compare ? sort->compare(a, b) : sort->compare_with(a, b, sort->context)) > 0;
}

/* A memcpy whose size is not constant is a call to the host, which takes much longer than a few words do. */
INLINE void copy(char *to, const char *from, size_t size) {
  size_t done = 0;
  for (; done + 8 <= size; done += 8)
    memcpy(to + done, from + done, 8);
  if (size & 4)
    memcpy(to + done, from + done, 4), done += 4;
  for (size_t left = size & 3; left; left--, done++)
    to[done] = from[done];
}

/* Merges the sorted runs that begin at `first` and at `right`. The comparison sees elements only where they are in the
 * array. Its answer moves pointers instead of choosing a branch, since no processor could predict it. */
INLINE void merge(const struct sort *shared, char *first, char *right, char *end, size_t size, bool holds_pointers) {
  const struct sort sort = *shared;
  char *left = first, *middle = right, *out = sort.scratch;
  do {
    bool takes_right =
        holds_pointers ? is_greater(&sort, *(void **)left, *(void **)right) : is_greater(&sort, left, right);
    size_t step = -(size_t)takes_right;
    copy(out, left + ((right - left) & step), size);
    out += size, right += size & step, left += size & ~step;
  } while (left < middle && right < end);
  for (; left < middle; left += size, out += size)
    copy(out, left, size);
  size_t merged = out - sort.scratch;
  if (merged > 256)
    memcpy(first, sort.scratch, merged);
  else
    copy(first, sort.scratch, merged);
}

/* Each size has a function of its own, in which an element's copy is a load and a store. */
#define DEFINE_SORT(name, size, holds_pointers)                                           \
  static void name(const struct sort *sort, char *first, size_t count) {                  \
    size_t half = count / 2;                                                              \
    if (half > 1)                                                                         \
      name(sort, first, half);                                                            \
    if (count - half > 1)                                                                 \
      name(sort, first + half * size, count - half);                                      \
    merge(sort, first, first + half * size, first + count * size, size, holds_pointers);  \
  }

DEFINE_SORT(sort_4, 4, false)
DEFINE_SORT(sort_8, 8, false)
DEFINE_SORT(sort_16, 16, false)
DEFINE_SORT(sort_any, sort->size, false)
DEFINE_SORT(sort_pointers, sizeof(void *), true)

/* The scratch memory holds two pointers for each element, and one element. */
static void sort_indirectly(struct sort sort, char *first, size_t count) {
  size_t size = sort.size;
  char **sources = (char **)sort.scratch, *spare = (char *)(sources + 2 * count);
  for (size_t i = 0; i < count; i++)
    sources[i] = first + i * size;
  sort.scratch = (char *)(sources + count);
  sort_pointers(&sort, (char *)sources, count);
  for (size_t start = 0; start < count; start++) {
    char *origin = first + start * size, *hole = origin;
    if (sources[start] == origin)
      continue;
    memcpy(spare, origin, size);
    for (size_t i = start;; i = (hole - first) / size) {
      char *source = sources[i];
      memcpy(sources[i] = hole, source == origin ? spare : source, size);
      if ((hole = source) == origin)
        break;
    }
  }
}

static void reverse(char *first, char *end) {
  while (first < --end) {
    char byte = *first;
    *first++ = *end, *end = byte;
  }
}

/* The number of elements in a sorted run that belong before `pivot`. */
static size_t rank_in(const struct sort *sort, const char *run, size_t count, const char *pivot,
                      bool pivot_is_earlier) {
  size_t low = 0;
  while (low < count) {
    size_t middle = low + (count - low) / 2;
    const char *element = run + middle * sort->size;
    if (pivot_is_earlier ? is_greater(sort, pivot, element) : !is_greater(sort, element, pivot))
      low = middle + 1;
    else
      count = middle;
  }
  return low;
}

/* Halves the longer run, swaps its inner half with the part of the other that belongs there, and merges both sides. */
static void merge_in_place(const struct sort *sort, char *first, size_t lefts, size_t rights) {
  size_t size = sort->size, low_lefts = lefts / 2, low_rights = rights / 2;
  char *middle = first + lefts * size;
  if (!lefts || !rights || !is_greater(sort, middle - size, middle))
    return;
  if (lefts + rights == 2)
    low_rights = 1;
  else if (lefts > rights)
    low_rights = rank_in(sort, middle, rights, first + low_lefts * size, true);
  else
    low_lefts = rank_in(sort, first, lefts, middle + low_rights * size, false);
  char *from = first + low_lefts * size, *to = middle + low_rights * size;
  reverse(from, middle), reverse(middle, to), reverse(from, to);
  merge_in_place(sort, first, low_lefts, low_rights);
  merge_in_place(sort, from + low_rights * size, lefts - low_lefts, rights - low_rights);
}

/* This is slower, and gives the same order, so that a result does not depend on how much memory was free. */
static void sort_without_memory(const struct sort *sort, char *first, size_t count) {
  if (count < 2)
    return;
  sort_without_memory(sort, first, count / 2);
  sort_without_memory(sort, first + count / 2 * sort->size, count - count / 2);
  merge_in_place(sort, first, count / 2, count - count / 2);
}

static void run(struct sort sort, char *first, size_t count) {
  size_t size = sort.size;
  if (count < 2 || !size)
    return;
  _Alignas(void *) char on_stack[SORT_BYTES_ON_STACK];
  size_t needed = size > LARGEST_MERGED_ELEMENT ? 2 * count * sizeof(void *) + size : count * size;
  int error = errno;
  sort.scratch = needed <= sizeof on_stack ? on_stack : malloc(needed);
  errno = error;
  if (!sort.scratch)
    sort_without_memory(&sort, first, count);
  else if (size > LARGEST_MERGED_ELEMENT)
    sort_indirectly(sort, first, count);
  else
    (size == 4 ? sort_4 : size == 8 ? sort_8 : size == 16 ? sort_16 : sort_any)(&sort, first, count);
  if (sort.scratch != on_stack)
    free(sort.scratch);
}

weak void qsort(void *first, size_t count, size_t size, int (*compare)(const void *, const void *)) {
  run((struct sort){.compare = compare, .size = size}, first, count);
}

weak void qsort_r(void *first, size_t count, size_t size, int (*compare)(const void *, const void *, void *),
                    void *context) {
  run((struct sort){.compare_with = compare, .context = context, .size = size}, first, count);
}
