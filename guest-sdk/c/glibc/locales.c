/* The locales that there are: C, which is also called POSIX, and C.UTF-8. musl would accept any name. */
#include <errno.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "locale_impl.h"

volatile int __locale_lock[1];

static const char *name_in_environment(int category) {
  static const char *const own[] = {
      [LC_CTYPE] = "LC_CTYPE",     [LC_NUMERIC] = "LC_NUMERIC",   [LC_TIME] = "LC_TIME",
      [LC_COLLATE] = "LC_COLLATE", [LC_MONETARY] = "LC_MONETARY", [LC_MESSAGES] = "LC_MESSAGES"};
  const char *variables[] = {"LC_ALL", own[category], "LANG"}, *name;
  for (int i = 0; i < 3; i++)
    if ((name = getenv(variables[i])) && *name)
      return name;
  return "C";
}

static bool is_in_utf8(const char *name) { return strcasestr(name, ".UTF-8") || strcasestr(name, ".utf8"); }

/* setlocale and newlocale call this. Null stands for C. The user's own locale is served by the one with its encoding,
 * since a C++ program that asks for it would otherwise end with an exception. */
const struct __locale_map *__get_locale(int category, const char *name) {
  if (!*name)
    return is_in_utf8(name_in_environment(category)) ? &__c_dot_utf8 : NULL;
  if (!strcmp(name, "C") || !strcmp(name, "POSIX"))
    return NULL;
  if (!strncmp(name, "C.", 2) && is_in_utf8(name))
    return &__c_dot_utf8;
  errno = ENOENT;
  return LOC_MAP_FAILED;
}
