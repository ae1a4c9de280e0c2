/* The two functions that are called basename. <libgen.h> gives that name to POSIX's. */
#include <string.h>

weak char *basename(const char *path) {
  const char *slash = strrchr(path, '/');
  return (char *)(slash ? slash + 1 : path);
}

weak char *__xpg_basename(char *path) {
  if (!path || !*path)
    return ".";
  char *end = path + strlen(path);
  while (end > path && end[-1] == '/')
    end--;
  if (end == path)
    return path + strlen(path) - 1;
  /* A path without a trailing slash may be a string literal. */
  if (*end)
    *end = 0;
  while (end > path && end[-1] != '/')
    end--;
  return end;
}
