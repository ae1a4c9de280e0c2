/* Mappings are page-aligned blocks of the heap. A file is copied in, and never written back. */
#include "mman.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>

#include "../malloc/heap.h"
#include "kernel.h"
#include "libc.h"
#include "lock.h"
#include "syscall.h"

struct mapping {
  char *start, *end;
  /* Whether it is anonymous and private, so that its pages are zero again once they are given up. */
  bool is_plain;
};

static volatile int lock[1];
/* In the order of their addresses. */
static struct mapping *mappings;
static size_t count, capacity;

static size_t whole_pages(size_t length) { return __builtin_align_up(length, PAGESIZE); }

static bool is_range(char *start, size_t length) { return __builtin_is_aligned(start, PAGESIZE) && length <= LARGEST; }

/* The index of the first mapping that ends after the address. */
static size_t search(char *address) {
  size_t low = 0, high = count;
  while (low < high) {
    size_t middle = (low + high) / 2;
    if (mappings[middle].end > address)
      high = middle;
    else
      low = middle + 1;
  }
  return low;
}

static struct mapping *holder_of(char *start, char *end) {
  size_t index = search(start);
  return index < count && mappings[index].start <= start && end <= mappings[index].end ? &mappings[index] : NULL;
}

/* No call adds more than one mapping, so each makes room first and cannot fail half-way. */
static bool make_room(void) {
  if (count < capacity)
    return true;
  struct mapping *larger = __rove_allocate(2 * (count + 1) * sizeof *larger, ALIGNMENT, ANY);
  if (!larger)
    return false;
  if (mappings) {
    memcpy(larger, mappings, count * sizeof *larger);
    __rove_heap_release(mappings);
  }
  mappings = larger;
  capacity = 2 * (count + 1);
  return true;
}

static void insert(struct mapping mapping) {
  size_t index = search(mapping.start);
  memmove(mappings + index + 1, mappings + index, (count++ - index) * sizeof mapping);
  mappings[index] = mapping;
}

/* Returns null if there is no memory. */
static char *map(size_t length, enum contents contents, bool is_plain) {
  char *start = length <= LARGEST ? __rove_allocate(whole_pages(length), PAGESIZE, contents) : NULL;
  if (!start)
    return NULL;
  LOCK(lock);
  bool has_room = make_room();
  if (has_room)
    insert((struct mapping){start, start + whole_pages(length), is_plain});
  else
    __rove_heap_release(start);
  UNLOCK(lock);
  return has_room ? start : NULL;
}

void *__rove_map_uncleared(size_t length) { return map(length, ANY, true); }

SYSCALL(munmap, char *, start, size_t, length) {
  if (!length || !is_range(start, length))
    return -EINVAL;
  char *end = start + whole_pages(length);
  LOCK(lock);
  struct mapping *holder = holder_of(start - 1, end + 1);
  bool has_room = !holder || make_room();
  for (size_t index; has_room && (index = search(start)) < count && mappings[index].start < end;) {
    struct mapping old = mappings[index];
    memmove(mappings + index, mappings + index + 1, (--count - index) * sizeof old);
    /* The pages that go have room for the header of what follows them. */
    if (end < old.end) {
      __rove_heap_split(old.start, end);
      insert((struct mapping){end, old.end, old.is_plain});
    }
    if (old.start < start) {
      __rove_heap_resize(old.start, start - old.start);
      insert((struct mapping){old.start, start, old.is_plain});
    } else {
      __rove_heap_release(old.start);
    }
  }
  UNLOCK(lock);
  return has_room ? 0 : -ENOMEM;
}

/* Only what is mapped already can be replaced: any other address may be in use by the heap. */
static char *replace(char *start, size_t length, bool is_plain) {
  LOCK(lock);
  struct mapping *holder = holder_of(start, start + whole_pages(length));
  if (holder)
    holder->is_plain &= is_plain;
  UNLOCK(lock);
  if (holder)
    __rove_clear(start, whole_pages(length));
  return holder ? start : NULL;
}

/* Returns 0, or minus an error number. What lies after the file's end stays zero. */
static long read_file(int file, char *to, size_t length, off_t offset) {
  for (size_t done = 0; done < length;) {
    long result = __syscall(SYS_pread64, file, to + done, length - done, offset + done);
    if (result <= 0)
      return result == -ESPIPE || result == -EISDIR ? -ENODEV : result;
    done += result;
  }
  return 0;
}

SYSCALL(mmap, char *, wanted, size_t, length, int, protection, int, flags, int, file, off_t, offset) {
  bool is_file = !(flags & MAP_ANONYMOUS), is_shared = flags & MAP_SHARED, is_plain = !is_file && !is_shared;
  if (!length || !(flags & MAP_TYPE) || (flags & MAP_FIXED && !is_range(wanted, length)))
    return -EINVAL;
  if (flags & MAP_FIXED_NOREPLACE)
    return -EEXIST;
  if (is_file) {
    long mode = __syscall(SYS_fcntl, file, F_GETFL);
    if (mode < 0 || (mode & O_ACCMODE) == O_WRONLY)
      return mode < 0 ? mode : -EACCES;
  }
  if (protection & PROT_EXEC || (is_file && is_shared && protection & PROT_WRITE))
    return -ENOTSUP;
  char *start = flags & MAP_FIXED ? replace(wanted, length, is_plain) : map(length, ZEROED, is_plain);
  if (!start)
    return -ENOMEM;
  long error = is_file ? read_file(file, start, whole_pages(length), offset) : 0;
  if (error)
    __syscall(SYS_munmap, start, length);
  return error ?: (long)start;
}

SYSCALL(mremap, char *, start, size_t, old_length, size_t, length, int, flags) {
  if (!old_length || !length || !is_range(start, old_length) || flags & ~MREMAP_MAYMOVE)
    return -EINVAL;
  old_length = whole_pages(old_length), length = whole_pages(length);
  LOCK(lock);
  struct mapping *holder = holder_of(start, start + old_length);
  bool is_plain = holder && holder->is_plain;
  bool has_grown = is_plain && length > old_length && holder->end == start + old_length &&
                   __rove_heap_resize(holder->start, start + length - holder->start);
  if (has_grown)
    holder->end = start + length;
  UNLOCK(lock);
  if (!holder)
    return -EFAULT;
  if (has_grown)
    __rove_clear(start + old_length, length - old_length);
  if (has_grown || length == old_length)
    return (long)start;
  if (length < old_length)
    return __syscall(SYS_munmap, start + length, old_length - length) ?: (long)start;
  /* The rest of a file could not be read: its descriptor may be closed by now. */
  if (!is_plain)
    return -ENOTSUP;
  char *moved = flags & MREMAP_MAYMOVE ? map(length, ZEROED, true) : NULL;
  if (!moved)
    return -ENOMEM;
  memcpy(moved, start, old_length);
  __syscall(SYS_munmap, start, old_length);
  return (long)moved;
}

/* Only advice that changes the contents needs following. */
SYSCALL(madvise, char *, start, size_t, length, int, advice) {
  if (!is_range(start, length) || advice == MADV_REMOVE)
    return -EINVAL;
  if (advice != MADV_DONTNEED)
    return 0;
  char *end = start + whole_pages(length);
  bool is_plain = true;
  LOCK(lock);
  for (size_t index = search(start); index < count && mappings[index].start < end; index++)
    is_plain &= mappings[index].is_plain;
  UNLOCK(lock);
  if (is_plain)
    __rove_clear(start, end - start);
  return is_plain ? 0 : -EINVAL;
}

/* All memory can always be read and written, and stays where it is. */
SYSCALL(mprotect, char *, start, size_t, length, int, protection) {
  return protection == (PROT_READ | PROT_WRITE) ? 0 : -ENOTSUP;
}

SYSCALL(msync) { return 0; }
SYSCALL(mlock) { return 0; }
SYSCALL(munlock) { return 0; }
SYSCALL(mlockall) { return 0; }
SYSCALL(munlockall) { return 0; }
