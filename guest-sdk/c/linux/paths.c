/* Calls that name a file, and their forms for a descriptor. */
#include <stddef.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <unistd.h>

#include "files.h"
#include "refusal.h"

_Static_assert(offsetof(struct stat, st_mode) == offsetof(struct file_status, mode) &&
                   offsetof(struct stat, st_ctim) == offsetof(struct file_status, changed),
               "the host relies on this");
_Static_assert(offsetof(struct statfs, f_flags) == offsetof(struct file_system_status, flags), "the host relies on this");

/* A path as the imports take it, for which null means the descriptor itself. */
static const uint8_t *subject(int folder, const char *path, int flags) {
  if (*path || !(flags & AT_EMPTY_PATH))
    return PATH(path);
  return folder == AT_FDCWD ? PATH(".") : NULL;
}

SYSCALL(openat, int, folder, char *, path, int, flags, mode_t, mode) {
  return __rove_host_files_openat(folder, PATH(path), flags, mode);
}

SYSCALL(truncate, char *, path, off_t, size) {
  long fd = __rove_host_files_openat(AT_FDCWD, PATH(path), O_WRONLY | O_NONBLOCK, 0);
  if (fd < 0)
    return fd;
  long result = __rove_host_files_ftruncate(fd, size);
  __rove_host_files_close(fd);
  return result;
}

SYSCALL(mknodat, int, folder, char *, path, mode_t, mode) {
  if (S_ISFIFO(mode)) {
    long result = __rove_host_files_mkfifoat(folder, PATH(path), mode);
    return result == -EPERM ? REFUSE("mkfifo", EPERM, "a Rove job has no named pipes, so use pipe or MPI") : result;
  }
  if (mode & S_IFMT && !S_ISREG(mode))
    return -EPERM;
  long fd = __rove_host_files_openat(folder, PATH(path), O_WRONLY | O_CREAT | O_EXCL, mode);
  return fd < 0 ? fd : __rove_host_files_close(fd);
}

SYSCALL(fstat, int, fd, void *, result) { return __rove_host_files_fstatat(fd, NULL, result, 0); }

SYSCALL(newfstatat, int, folder, char *, path, void *, result, int, flags) {
  return path ? __rove_host_files_fstatat(folder, subject(folder, path, flags), result, flags) : -EFAULT;
}

SYSCALL(fstatfs, int, fd, void *, result) { return __rove_host_files_statfs(fd, NULL, result); }

SYSCALL(statfs, char *, path, void *, result) {
  return path ? __rove_host_files_statfs(AT_FDCWD, PATH(path), result) : -EFAULT;
}

SYSCALL(faccessat2, int, folder, char *, path, int, access, int, flags) {
  return path ? __rove_host_files_faccessat(folder, PATH(path), access, flags) : -EFAULT;
}

SYSCALL(faccessat, int, folder, char *, path, int, access) { return call_faccessat2(folder, path, access, 0); }

SYSCALL(umask, mode_t, mask) { return __rove_host_files_umask(mask); }

SYSCALL(fchmod, int, fd, mode_t, mode) { return __rove_host_files_fchmodat(fd, NULL, mode); }

SYSCALL(fchmodat, int, folder, char *, path, mode_t, mode) {
  return path ? __rove_host_files_fchmodat(folder, PATH(path), mode) : -EFAULT;
}

SYSCALL(fchmodat2, int, folder, char *, path, mode_t, mode, int, flags) {
  struct stat status;
  long result = call_newfstatat(folder, path, &status, flags);
  if (result < 0)
    return result;
  return S_ISLNK(status.st_mode) ? -EOPNOTSUPP : __rove_host_files_fchmodat(folder, subject(folder, path, flags), mode);
}

SYSCALL(fchown, int, fd, uid_t, user, gid_t, group) { return __rove_host_files_fchownat(fd, NULL, user, group, 0); }

SYSCALL(fchownat, int, folder, char *, path, uid_t, user, gid_t, group, int, flags) {
  return path ? __rove_host_files_fchownat(folder, subject(folder, path, flags), user, group, flags) : -EFAULT;
}

SYSCALL(utimensat, int, folder, char *, path, struct file_time *, times, int, flags) {
  return __rove_host_files_utimensat(folder, path ? subject(folder, path, flags) : NULL, times, flags);
}

SYSCALL(mkdirat, int, folder, char *, path, mode_t, mode) { return __rove_host_files_mkdirat(folder, PATH(path), mode); }

SYSCALL(unlinkat, int, folder, char *, path, int, flags) { return __rove_host_files_unlinkat(folder, PATH(path), flags); }

SYSCALL(renameat2, int, from_folder, char *, from, int, to_folder, char *, to, unsigned, flags) {
  return __rove_host_files_renameat2(from_folder, PATH(from), to_folder, PATH(to), flags);
}

SYSCALL(renameat, int, from_folder, char *, from, int, to_folder, char *, to) {
  return call_renameat2(from_folder, from, to_folder, to, 0);
}

SYSCALL(linkat, int, from_folder, char *, from, int, to_folder, char *, to, int, flags) {
  return __rove_host_files_linkat(from_folder, PATH(from), to_folder, PATH(to), flags);
}

SYSCALL(symlinkat, char *, target, int, folder, char *, path) {
  long result = __rove_host_files_symlinkat(PATH(target), folder, PATH(path));
  if (result == -EPERM && *target == '/')
    return REFUSE("symlink", EPERM, "a Rove job's files move, so give the link a relative target");
  return result;
}

SYSCALL(readlinkat, int, folder, char *, path, char *, buffer, size_t, size) {
  return __rove_host_files_readlinkat(folder, PATH(path), buffer, size);
}

SYSCALL(chdir, char *, path) { return __rove_host_files_chdir(AT_FDCWD, PATH(path)); }

SYSCALL(fchdir, int, fd) { return fd < 0 ? -EBADF : __rove_host_files_chdir(fd, PATH(".")); }

SYSCALL(getcwd, char *, buffer, size_t, size) { return __rove_host_files_getcwd(buffer, size); }
