/* The current directory. wasi-libc builds every absolute path in one buffer for all threads, so
 * that they open each other's files. This replaces its chdir.c and getcwd.c. */
#include <limits.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <wasi/libc-find-relpath.h>

#include "gap.h"

/* Absolute, and without links, `.` or `..`. */
static char current[PATH_MAX] = "/";
static pthread_mutex_t current_lock = PTHREAD_MUTEX_INITIALIZER;

GAP int chdir(const char *path) {
  struct stat found;
  char resolved[PATH_MAX];
  if (stat(path, &found) || !realpath(path, resolved))
    return -1;
  if (!S_ISDIR(found.st_mode))
    return fail(ENOTDIR);
  pthread_mutex_lock(&current_lock);
  strcpy(current, resolved);
  pthread_mutex_unlock(&current_lock);
  return 0;
}

GAP char *getcwd(char *buffer, size_t size) {
  char *result = NULL;
  pthread_mutex_lock(&current_lock);
  if (!buffer && !size)
    result = strdup(current);
  else if (strlen(current) >= size)
    errno = size ? ERANGE : EINVAL;
  else if ((result = buffer ?: malloc(size)))
    strcpy(result, current);
  pthread_mutex_unlock(&current_lock);
  return result;
}

/* Returns an error number, or 0. */
static int join(const char *folder, const char *path, char **buffer, size_t *size, int may_grow) {
  size_t needed = strlen(folder) + 1 + strlen(path) + 1;
  if (needed > *size) {
    char *larger = may_grow ? realloc(*buffer, needed) : NULL;
    if (!larger)
      return may_grow ? ENOMEM : ERANGE;
    *buffer = larger, *size = needed;
  }
  strcpy(stpcpy(stpcpy(*buffer, folder), "/"), path);
  return 0;
}

/* The C library calls this for every path, with a buffer of the calling thread's. It returns the
 * descriptor of a folder, and leaves the rest of the path in the buffer. */
int __wasilibc_find_relpath_alloc(const char *path, const char **prefix, char **buffer, size_t *size, int may_grow) {
  if (!*path)
    return fail(ENOENT);
  pthread_mutex_lock(&current_lock);
  int error = join(*path == '/' ? "" : current, path, buffer, size, may_grow);
  pthread_mutex_unlock(&current_lock);
  if (error)
    return fail(error);
  const char *rest;
  int folder = __wasilibc_find_abspath(*buffer, prefix, &rest);
  if (folder >= 0)
    memmove(*buffer, rest, strlen(rest) + 1);
  return folder;
}
