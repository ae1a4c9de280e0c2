/* Mappings as page-aligned heap blocks. A file is copied in, and never written back. */
#define _GNU_SOURCE
#include <malloc.h>
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "gap.h"

struct mapping {
  struct mapping *next;
  char *start;
  size_t length;
};

static struct mapping *mappings;
static pthread_mutex_t mappings_lock = PTHREAD_MUTEX_INITIALIZER;

GAP void *memalign(size_t alignment, size_t size) {
  void *block = NULL;
  int error = posix_memalign(&block, alignment < sizeof(void *) ? sizeof(void *) : alignment, size);
  if (error)
    errno = error;
  return block;
}

GAP void *valloc(size_t size) { return memalign(getpagesize(), size); }

static size_t whole_pages(size_t length) { return (length + getpagesize() - 1) & -getpagesize(); }

static void *map_failed(int error) {
  errno = error;
  return MAP_FAILED;
}

/* Returns how many bytes the file had, or -1. */
static ssize_t read_all(int file, char *to, size_t length, off_t offset) {
  size_t done = 0;
  while (done < length) {
    ssize_t count = pread(file, to + done, length - done, offset + done);
    if (count <= 0)
      return count < 0 ? -1 : done;
    done += count;
  }
  return done;
}

GAP void *mmap(void *hint, size_t length, int protection, int flags, int file, off_t offset) {
  int anonymous = flags & MAP_ANONYMOUS;
  if (!length || !(flags & MAP_TYPE) || flags & (MAP_FIXED | MAP_FIXED_NOREPLACE))
    return map_failed(EINVAL);
  if (protection & PROT_EXEC || (!anonymous && flags & MAP_SHARED && protection & PROT_WRITE))
    return map_failed(ENOTSUP);
  length = whole_pages(length);
  struct mapping *mapping = malloc(sizeof *mapping);
  char *start = mapping && length ? valloc(length) : NULL;
  ssize_t filled = start && !anonymous ? read_all(file, start, length, offset) : 0;
  if (!start || filled < 0) {
    int error = start ? errno : ENOMEM;
    free(start);
    free(mapping);
    return map_failed(error);
  }
  memset(start + filled, 0, length - filled);
  pthread_mutex_lock(&mappings_lock);
  *mapping = (struct mapping){mappings, start, length};
  mappings = mapping;
  pthread_mutex_unlock(&mappings_lock);
  return start;
}

/* Frees the mappings that lie wholly in the range. A part of one stays allocated. */
GAP int munmap(void *address, size_t length) {
  uintptr_t begin = (uintptr_t)address;
  if (!length || begin % getpagesize())
    return fail(EINVAL);
  uint64_t end = (uint64_t)begin + whole_pages(length);
  pthread_mutex_lock(&mappings_lock);
  for (struct mapping **link = &mappings, *mapping; (mapping = *link);) {
    uint64_t start = (uintptr_t)mapping->start;
    if (start < begin || start + mapping->length > end) {
      link = &mapping->next;
      continue;
    }
    *link = mapping->next;
    free(mapping->start);
    free(mapping);
  }
  pthread_mutex_unlock(&mappings_lock);
  return 0;
}

/* All memory can always be read and written. */
GAP int mprotect(void *address, size_t length, int protection) {
  return protection == (PROT_READ | PROT_WRITE) ? 0 : fail(ENOTSUP);
}

/* Only advice that would change the contents cannot be ignored. */
GAP int madvise(void *address, size_t length, int advice) {
  return advice == MADV_DONTNEED || advice == MADV_REMOVE ? fail(EINVAL) : 0;
}

GAP int posix_madvise(void *address, size_t length, int advice) { return 0; }
GAP int msync(void *address, size_t length, int flags) { return 0; }
GAP int mlock(const void *address, size_t length) { return 0; }
GAP int munlock(const void *address, size_t length) { return 0; }
GAP int mlockall(int flags) { return 0; }
GAP int munlockall(void) { return 0; }
