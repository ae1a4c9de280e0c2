/* Numbers in wide strings are read as those in narrow ones are. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>
#include <wctype.h>

/* The number of characters that could belong to a number. */
static size_t extent(const wchar_t *text) {
  size_t length = 0;
  while (text[length] > 0 && text[length] < 128 && (iswalnum(text[length]) || strchr("+-.()_", text[length])))
    length++;
  return length;
}

#define READ(narrow_function, start, end, ...)                            \
  const wchar_t *text = start;                                            \
  while (iswspace(*text))                                                 \
    text++;                                                               \
  size_t length = extent(text);                                           \
  char narrow[length + 1], *stop = narrow;                                \
  for (narrow[length] = 0; length--;)                                     \
    narrow[length] = text[length];                                        \
  __auto_type number = narrow_function(narrow, &stop, ##__VA_ARGS__);     \
  if (end)                                                                \
    *end = (wchar_t *)(stop == narrow ? start : text + (stop - narrow));  \
  return number

#define REAL(type, suffix) \
  weak type wcsto##suffix(const wchar_t *restrict start, wchar_t **restrict end) { READ(strto##suffix, start, end); }

#define INTEGER(type, suffix)                                                              \
  weak type wcsto##suffix(const wchar_t *restrict start, wchar_t **restrict end, int base) { \
    READ(strto##suffix, start, end, base);                                                 \
  }

REAL(float, f)
REAL(double, d)
REAL(long double, ld)
INTEGER(long, l)
INTEGER(long long, ll)
INTEGER(intmax_t, imax)
INTEGER(unsigned long, ul)
INTEGER(unsigned long long, ull)
INTEGER(uintmax_t, umax)
