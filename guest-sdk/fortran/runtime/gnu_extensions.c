/* Intrinsic procedures of gfortran that flang does not know, and so calls as external ones. Each is weak, since old
 * programs have their own of these names. An optional argument that a call leaves out arrives as zero. */
#include <errno.h>
#include <math.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define weak __attribute__((weak))

int fnum_(const int *unit);
float _FortranARand(int *seed, const char *file, int line);

static struct tm local_time_now(void) {
  struct tm parts;
  return *localtime_r(&(time_t){time(NULL)}, &parts);
}

weak void itime_(int values[3]) {
  struct tm now = local_time_now();
  memcpy(values, (int[]){now.tm_hour, now.tm_min, now.tm_sec}, sizeof(int[3]));
}

weak void idate_(int values[3]) {
  struct tm now = local_time_now();
  memcpy(values, (int[]){now.tm_mday, now.tm_mon + 1, now.tm_year + 1900}, sizeof(int[3]));
}

/* The nine values are the first members of struct tm, in their order. */
weak void ltime_(const int *seconds, int values[9]) {
  memcpy(values, localtime_r(&(time_t){*seconds}, &(struct tm){0}), sizeof(int[9]));
}

weak void gmtime_(const int *seconds, int values[9]) {
  memcpy(values, gmtime_r(&(time_t){*seconds}, &(struct tm){0}), sizeof(int[9]));
}

/* The processor time since the last call, all of which is user time. */
weak float dtime_(float parts[2], float *total) {
  static _Atomic clock_t last;
  clock_t now = clock();
  parts[0] = (float)(now - __c11_atomic_exchange(&last, now, __ATOMIC_RELAXED)) / CLOCKS_PER_SEC;
  parts[1] = 0;
  if (total) *total = parts[0];
  return parts[0];
}

weak int isatty_(const int *unit) { return isatty(fnum_(unit)); }

weak void gerror_(char *message, size_t length) {
  const char *text = strerror(errno);
  memset(message, ' ', length);
  memcpy(message, text, strnlen(text, length));
}

/* The hidden length of the name follows the status, or takes its place if the
 * call has none. */
static int describe_file(int (*ask)(const char *, struct stat *), const char *name, int values[13], uintptr_t third,
                         size_t fourth) {
  size_t length = fourth ? fourth : third;
  while (length && name[length - 1] == ' ')
    length--;
  char *path = strndup(name, length);
  struct stat s;
  int status = !path || ask(path, &s) ? errno : 0;
  free(path);
  if (!status) {
    int found[] = {s.st_dev,  s.st_ino,   s.st_mode,  s.st_nlink, s.st_uid,     s.st_gid,   s.st_rdev,
                   s.st_size, s.st_atime, s.st_mtime, s.st_ctime, s.st_blksize, s.st_blocks};
    memcpy(values, found, sizeof found);
  }
  if (fourth) *(int *)third = status;
  return status;
}

weak int stat_(const char *name, int values[13], uintptr_t third, size_t fourth) {
  return describe_file(stat, name, values, third, fourth);
}

weak int lstat_(const char *name, int values[13], uintptr_t third, size_t fourth) {
  return describe_file(lstat, name, values, third, fourth);
}

/* Functions whose names fix their types. Where a source does not declare them, see synonyms.rs in the toolchain. */
#define FUNCTION(type, name, in_c) \
  weak type name##_(const type *x) { return in_c(*x); }

FUNCTION(float, algama, lgammaf)
FUNCTION(double, dlgama, lgamma)
FUNCTION(double, dgamma, tgamma)
FUNCTION(double, dacosh, acosh)
FUNCTION(double, dasinh, asinh)
FUNCTION(double, datanh, atanh)
FUNCTION(double, dbesj0, j0)
FUNCTION(double, dbesj1, j1)
FUNCTION(double, dbesy0, y0)
FUNCTION(double, dbesy1, y1)

weak double dbesjn_(const int *order, const double *x) { return jn(*order, *x); }
weak double dbesyn_(const int *order, const double *x) { return yn(*order, *x); }
weak float ran_(int *seed) { return _FortranARand(seed, NULL, 0); }
