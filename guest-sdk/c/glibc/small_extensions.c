/* The functions of glibc that are another one under a different name or with a fixed argument. */
#include <limits.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

weak void *rawmemchr(const void *bytes, int byte) { return memchr(bytes, byte, PTRDIFF_MAX); }
weak char *canonicalize_file_name(const char *path) { return realpath(path, NULL); }
weak char *getwd(char *path) { return getcwd(path, PATH_MAX); }
weak char *tmpnam_r(char *path) { return path ? tmpnam(path) : NULL; }
weak int strfromd(char *text, size_t size, const char *format, double number) {
  return snprintf(text, size, format, number);
}
weak int strfromf(char *text, size_t size, const char *format, float number) {
  return snprintf(text, size, format, number);
}
weak time_t timelocal(struct tm *time) { return mktime(time); }
weak int timespec_getres(struct timespec *step, int base) {
  return base == TIME_UTC && !clock_getres(CLOCK_REALTIME, step);
}

/* glibc's does no more either: it flushes every stream, and leaves the descriptors open. */
weak int fcloseall(void) { return fflush(NULL); }
