/* What glibc's streams do beyond the standard, and programs rely on. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "stdio_impl.h"

/* A stream that only appends starts at the file's end, so that ftell gives the size. */
weak FILE *fopen(const char *restrict path, const char *restrict mode) {
  if (!*mode || !strchr("rwa", *mode)) {
    errno = EINVAL;
    return NULL;
  }
  int flags = __fmodeflags(mode), descriptor = sys_open(path, flags, 0666);
  if (descriptor < 0)
    return NULL;
  if (flags & O_APPEND && (flags & O_ACCMODE) == O_WRONLY)
    __syscall(SYS_lseek, descriptor, 0, SEEK_END);
  FILE *stream = __fdopen(descriptor, mode);
  if (!stream)
    __syscall(SYS_close, descriptor);
  return stream;
}

/* Success is a positive number, where musl has 0. */
weak int fputs(const char *restrict text, FILE *restrict stream) {
  size_t length = strlen(text);
  return fwrite(text, 1, length, stream) == length ? 1 : EOF;
}

weak_alias(fputs, fputs_unlocked);

weak int puts(const char *text) {
  size_t length = strlen(text);
  FLOCK(stdout);
  int failed = __fwritex((const unsigned char *)text, length, stdout) < length || putc_unlocked('\n', stdout) == EOF;
  FUNLOCK(stdout);
  return failed ? EOF : length < INT_MAX ? length + 1 : INT_MAX;
}
