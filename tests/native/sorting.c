#define _GNU_SOURCE
#include <stdlib.h>

#include "show.h"

static int by_first_byte(const void *a, const void *b) { return *(const unsigned char *)a - *(const unsigned char *)b; }
static int only_greater(const void *a, const void *b) { return by_first_byte(a, b) > 0; }
static int never_equal(const void *a, const void *b) { return by_first_byte(a, b) < 0 ? -1 : 1; }
static int directed(const void *a, const void *b, void *sign) { return *(int *)sign * by_first_byte(a, b); }

int main(void) {
  static const size_t sizes[] = {1, 2, 3, 4, 7, 8, 12, 16, 24, 32, 33, 40, 200};
  static const size_t counts[] = {0, 1, 2, 3, 5, 16, 33, 100, 1500};
  static unsigned char bytes[1 + 200 * 1500];
  for (size_t s = 0; s < COUNT(sizes); s++)
    for (size_t c = 0; c < COUNT(counts); c++)
      for (int kind = 0; kind < 4; kind++) {
        size_t size = sizes[s], count = counts[c];
        unsigned char *first = bytes + below(2), key = 7;
        for (size_t i = 0; i < size * count; i++)
          first[i] = below(i % size ? 256 : 20);
        if (kind == 3)
          qsort_r(first, count, size, directed, &(int){-1});
        else
          qsort(first, count, size, kind == 0 ? by_first_byte : kind == 1 ? only_greater : never_equal);
        uint64_t hash = 0;
        for (size_t i = 0; i < size * count; i++)
          hash = hash * 1099511628211 + first[i];
        unsigned char *found = kind ? NULL : bsearch(&key, first, count, size, by_first_byte);
        printf("%zu of %zu bytes, kind %d: %lx %td\n", count, size, kind, hash, found ? found - first : -1);
      }
}
