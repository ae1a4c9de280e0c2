/* Calls on a descriptor that move no data. */
#include <__rove_abi_wasi.h>
#include <limits.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "files.h"

_Static_assert(sizeof(struct flock) == sizeof(struct file_lock), "the host relies on this");
_Static_assert(sizeof(struct winsize) == sizeof(struct terminal_size), "the host relies on this");

/* How often a thread that expects signals asks for a lock. */
enum { LOCK_POLL_NS = 2000000 };

/* WASI's programs find their files through a folder that is open from the start. A Linux program expects that number to
 * be free. A direct run has no such folder. */
__attribute__((constructor(101))) static void close_preopened_folder(void) {
  struct wasi_prestat preopened;
  if (!__rove_host_fd_prestat_get(3, &preopened))
    __rove_host_files_close(3);
}

SYSCALL(close, int, fd) { return __rove_host_files_close(fd); }

SYSCALL(dup, int, fd) { return __rove_host_files_fcntl(fd, F_DUPFD, 0); }

SYSCALL(dup3, int, fd, int, to, int, flags) { return __rove_host_files_dup3(fd, to, flags); }

SYSCALL(pipe2, uint32_t *, ends, int, flags) { return __rove_host_files_pipe2(ends, flags); }

SYSCALL(lseek, int, fd, off_t, offset, int, whence) { return __rove_host_files_lseek(fd, offset, whence); }

SYSCALL(getdents64, int, fd, void *, buffer, unsigned, size) { return __rove_host_files_getdents64(fd, buffer, size); }

SYSCALL(ftruncate, int, fd, off_t, size) { return __rove_host_files_ftruncate(fd, size); }

SYSCALL(fallocate, int, fd, int, mode, off_t, offset, off_t, length) {
  return mode ? -EOPNOTSUPP : __rove_host_files_fallocate(fd, offset, length);
}

SYSCALL(fsync, int, fd) { return __rove_host_files_fsync(fd); }

SYSCALL(fdatasync, int, fd) { return __rove_host_files_fsync(fd); }

SYSCALL(syncfs, int, fd) { return __rove_host_files_fsync(fd); }

SYSCALL(sync_file_range, int, fd) { return __rove_host_files_fsync(fd); }

/* Advice may be ignored. */
static long ignore_advice(int fd) { return __rove_host_files_fcntl(fd, F_GETFD, 0) < 0 ? -EBADF : 0; }

SYSCALL(fadvise64, int, fd) { return ignore_advice(fd); }

SYSCALL(readahead, int, fd) { return ignore_advice(fd); }

/* Follows an attempt at a lock, and says whether to make another. */
static bool waits_for_lock(long *result) {
  bool is_taken = *result == -EAGAIN;
  if (__rove_wait(NULL, 0, is_taken ? LOCK_POLL_NS : 0) != -EINTR || !is_taken || __rove_restarts())
    return is_taken;
  *result = -EINTR;
  return false;
}

static long lock_range(int fd, int command, struct file_lock *lock) {
  if (!lock)
    return -EFAULT;
  if ((command != F_SETLKW && command != F_OFD_SETLKW) || !__rove_expects_signals())
    return __rove_host_files_lock(fd, command, lock, getpid());
  long result;
  do {
    keep_signals();
    result = __rove_host_files_lock(fd, command == F_SETLKW ? F_SETLK : F_OFD_SETLK, lock, getpid());
  } while (waits_for_lock(&result));
  return result;
}

SYSCALL(flock, int, fd, int, operation) {
  if (operation & LOCK_NB || !__rove_expects_signals())
    return __rove_host_files_flock(fd, operation);
  long result;
  do {
    keep_signals();
    result = __rove_host_files_flock(fd, operation | LOCK_NB);
  } while (waits_for_lock(&result));
  return result;
}

SYSCALL(fcntl, int, fd, int, command, void *, argument) {
  switch (command) {
  case F_GETLK:
  case F_SETLK:
  case F_SETLKW:
  case F_OFD_GETLK:
  case F_OFD_SETLK:
  case F_OFD_SETLKW:
    return lock_range(fd, command, argument);
  default:
    return __rove_host_files_fcntl(fd, command, (uintptr_t)argument);
  }
}

SYSCALL(ioctl, int, fd, unsigned, request, void *, argument) {
  long result;
  switch (request) {
  case TIOCGWINSZ:
    return __rove_host_files_terminal_size(fd, argument);
  case FIONREAD:
    if ((result = __rove_host_files_unread_bytes(fd)) < 0)
      return result;
    *(int *)argument = result < INT_MAX ? result : INT_MAX;
    return 0;
  case FIONBIO:
    if ((result = __rove_host_files_fcntl(fd, F_GETFL, 0)) < 0)
      return result;
    return __rove_host_files_fcntl(fd, F_SETFL, *(int *)argument ? result | O_NONBLOCK : result & ~O_NONBLOCK);
  case FIOCLEX:
  case FIONCLEX:
    return __rove_host_files_fcntl(fd, F_SETFD, request == FIOCLEX ? FD_CLOEXEC : 0);
  default:
    return ignore_advice(fd) ? -EBADF : -ENOTTY;
  }
}
