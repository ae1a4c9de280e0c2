/* strtol and its kin. Text that is no number leaves errno alone, and atoi and atol overflow as strtol does. */
#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdbool.h>
#include <stdlib.h>

static int value_of(char digit) {
  return isdigit(digit) ? digit - '0' : isalpha(digit) ? (digit | 32) - 'a' + 10 : INT_MAX;
}

static unsigned long read_integer(const char *start, char **end, int base, bool is_signed) {
  if (base < 0 || base == 1 || base > 36) {
    errno = EINVAL;
    return 0;
  }
  const char *text = start;
  while (isspace(*text))
    text++;
  bool is_negative = *text == '-';
  text += is_negative || *text == '+';
  if ((!base || base == 16) && text[0] == '0' && (text[1] | 32) == 'x' && isxdigit(text[2]))
    text += 2, base = 16;
  else if (!base)
    base = *text == '0' ? 8 : 10;

  const char *first = text;
  unsigned long magnitude = 0, most = is_signed ? (unsigned long)LONG_MAX + is_negative : ULONG_MAX;
  bool overflows = false;
  for (int digit; (digit = value_of(*text)) < base; text++) {
    /* The division is slow, and needless while any base would fit. */
    overflows |= magnitude >> 56 && magnitude > (most - digit) / base;
    magnitude = magnitude * base + digit;
  }
  if (end)
    *end = (char *)(text == first ? start : text);
  if (overflows)
    errno = ERANGE;
  return overflows ? most : is_negative ? -magnitude : magnitude;
}

#define DEFINE(type, name, is_signed)                                          \
  weak type name(const char *restrict text, char **restrict end, int base) { \
    return read_integer(text, end, base, is_signed);                           \
  }

DEFINE(long, strtol, true)
DEFINE(long long, strtoll, true)
DEFINE(intmax_t, strtoimax, true)
DEFINE(unsigned long, strtoul, false)
DEFINE(unsigned long long, strtoull, false)
DEFINE(uintmax_t, strtoumax, false)
weak_alias(strtoll, strtoq);
weak_alias(strtoull, strtouq);

weak int atoi(const char *text) { return read_integer(text, NULL, 10, true); }
weak long atol(const char *text) { return read_integer(text, NULL, 10, true); }
weak long long atoll(const char *text) { return read_integer(text, NULL, 10, true); }
