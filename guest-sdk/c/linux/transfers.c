/* Reading and writing. */
#include <__rove_abi_wasi.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/uio.h>
#include <unistd.h>

#include "files.h"

enum { OWN_OFFSET = -1 };
/* The most that `getrandom` gives at once on Linux, and what a copy between files moves at once. */
enum { RANDOM_BYTES = (32 << 20) - 1, COPY_BYTES = 1 << 20 };

static long read_at(int fd, const struct iovec *list, int count, off_t offset) {
  long interrupted = offset == OWN_OFFSET ? __rove_await_input(fd) : 0;
  return interrupted ? interrupted : __rove_host_files_readv(fd, list, count, offset);
}

/* A write that has lost its reader half way returns what it has moved, and still raises the signal. */
static int has_lost_reader(int fd, const struct iovec *list, int count, long written) {
  for (int index = 0; index < count; index++)
    written -= list[index].iov_len;
  struct pollfd request = {fd, POLLOUT};
  return written < 0 && __rove_host_files_poll((void *)&request, 1, 0) > 0 && request.revents & POLLERR;
}

static long write_at(int fd, const struct iovec *list, int count, off_t offset) {
  long written = __rove_host_files_writev(fd, list, count, offset);
  if (written == -EPIPE || (written > 0 && has_lost_reader(fd, list, count, written)))
    raise(SIGPIPE);
  return written;
}

SYSCALL(readv, int, fd, struct iovec *, list, int, count) { return read_at(fd, list, count, OWN_OFFSET); }

SYSCALL(writev, int, fd, struct iovec *, list, int, count) { return write_at(fd, list, count, OWN_OFFSET); }

SYSCALL(preadv, int, fd, struct iovec *, list, int, count, off_t, offset) {
  return offset < 0 ? -EINVAL : read_at(fd, list, count, offset);
}

SYSCALL(pwritev, int, fd, struct iovec *, list, int, count, off_t, offset) {
  return offset < 0 ? -EINVAL : write_at(fd, list, count, offset);
}

SYSCALL(read, int, fd, void *, buffer, size_t, length) {
  return read_at(fd, &(struct iovec){buffer, length}, 1, OWN_OFFSET);
}

SYSCALL(write, int, fd, void *, buffer, size_t, length) {
  return write_at(fd, &(struct iovec){buffer, length}, 1, OWN_OFFSET);
}

SYSCALL(pread64, int, fd, void *, buffer, size_t, length, off_t, offset) {
  return offset < 0 ? -EINVAL : read_at(fd, &(struct iovec){buffer, length}, 1, offset);
}

SYSCALL(pwrite64, int, fd, void *, buffer, size_t, length, off_t, offset) {
  return offset < 0 ? -EINVAL : write_at(fd, &(struct iovec){buffer, length}, 1, offset);
}

/* Copies from a file that has offsets. Each offset is the descriptor's own if its pointer is null. */
static long copy(int from, off_t *from_offset, int to, off_t *to_offset, size_t length) {
  off_t start = from_offset ? *from_offset : __rove_host_files_lseek(from, 0, SEEK_CUR);
  if (start < 0 || (to_offset && *to_offset < 0))
    return start == -EBADF && !from_offset ? -EBADF : -EINVAL;
  void *buffer = malloc(COPY_BYTES);
  if (!buffer)
    return -ENOMEM;
  long done = 0, moved;
  do {
    size_t left = length - done;
    moved = read_at(from, &(struct iovec){buffer, left < COPY_BYTES ? left : COPY_BYTES}, 1, start + done);
    if (moved > 0)
      moved = write_at(to, &(struct iovec){buffer, moved}, 1, to_offset ? *to_offset + done : OWN_OFFSET);
    done += moved > 0 ? moved : 0;
  } while (moved == COPY_BYTES);
  free(buffer);
  if (to_offset)
    *to_offset += done;
  if (from_offset)
    *from_offset += done;
  else
    __rove_host_files_lseek(from, start + done, SEEK_SET);
  return done ? done : moved;
}

SYSCALL(sendfile, int, to, int, from, off_t *, offset, size_t, length) { return copy(from, offset, to, NULL, length); }

SYSCALL(copy_file_range, int, from, off_t *, from_offset, int, to, off_t *, to_offset, size_t, length, unsigned, flags) {
  return flags ? -EINVAL : copy(from, from_offset, to, to_offset, length);
}

/* The host's source never blocks, so the flags change nothing. */
SYSCALL(getrandom, void *, buffer, size_t, length) {
  length = length < RANDOM_BYTES ? length : RANDOM_BYTES;
  return __rove_host_random_get(buffer, length) ? -EINVAL : length;
}
