/* What libstdc++'s locales for BSD need beyond POSIX. Only the library's own build sees this. */
#pragma once
#include <locale.h>
#include <stdlib.h>

/* It converts only the names of days and months, which are ASCII in all of musl's locales. */
static inline size_t mbstowcs_l(wchar_t *wide, const char *text, size_t length, locale_t) {
  return mbstowcs(wide, text, length);
}
