/* Temporary files and folders. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "gap.h"

/* Fills the template's XXXXXX with numbers until `create` succeeds. Nobody else sees the work
 * directory, so names need not be hard to guess. The process id is in them, since ranks share the
 * directory, and a program may remove its file and go on using the name. */
static int create_unique(char *template, int (*create)(const char *)) {
  static const char digits[] = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
  enum { BASE = sizeof digits - 1, PROCESS_ID_BITS = 22 };
  static _Atomic unsigned long long next;
  size_t length = strlen(template);
  if (length < 6 || strcmp(template + length - 6, "XXXXXX"))
    return fail(EINVAL);
  int result;
  do {
    unsigned long long number = next++ << PROCESS_ID_BITS | getpid();
    for (size_t place = length - 6; place < length; place++, number /= BASE)
      template[place] = digits[number % BASE];
    result = create(template);
  } while (result < 0 && errno == EEXIST);
  return result;
}

static int create_file(const char *path) { return open(path, O_RDWR | O_CREAT | O_EXCL, 0600); }

static int create_folder(const char *path) { return mkdir(path, 0700); }

GAP int mkstemp(char *template) { return create_unique(template, create_file); }

GAP char *mkdtemp(char *template) { return create_unique(template, create_folder) ? NULL : template; }

GAP FILE *tmpfile(void) {
  char path[] = ".tmpfile-XXXXXX";
  int descriptor = create_unique(path, create_file);
  if (descriptor < 0)
    return NULL;
  unlink(path);
  FILE *file = fdopen(descriptor, "w+");
  if (!file)
    close(descriptor);
  return file;
}
