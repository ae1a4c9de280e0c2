/* glibc's calls that report on its allocator or tune it. */
#include <limits.h>
#include <malloc.h>
#include <stdint.h>

#include "kept.h"

/* Memory never goes back to the host, so this only lets the heap join what the threads have passed on. */
weak int malloc_trim(size_t padding) {
  __rove_deposit_blocks();
  __rove_empty_depot();
  return 0;
}

/* The parameters are those of another allocator. */
weak int mallopt(int parameter, int value) { return 1; }

/* Mappings and stacks count as blocks, and so do the blocks that threads keep. */
weak struct mallinfo2 mallinfo2(void) {
  struct mallinfo2 figures = {0};
  __rove_empty_depot();
  __rove_heap_measure(&figures.arena, &figures.fordblks);
  figures.uordblks = figures.arena - figures.fordblks;
  return figures;
}

weak struct mallinfo mallinfo(void) {
  struct mallinfo2 wide = mallinfo2();
  return (struct mallinfo){.arena = wide.arena, .uordblks = wide.uordblks, .fordblks = wide.fordblks};
}

weak void malloc_stats(void) {
  struct mallinfo2 figures = mallinfo2();
  fprintf(stderr, "system bytes     = %10zu\nin use bytes     = %10zu\n", figures.arena, figures.uordblks);
}

weak void *pvalloc(size_t size) {
  return memalign(PAGESIZE, size > LARGEST ? size : __builtin_align_up(size, PAGESIZE));
}
