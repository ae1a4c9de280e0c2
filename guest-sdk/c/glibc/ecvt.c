/* The old conversions of a number to bare digits. musl's give no more than 15, and lose the magnitude. */
#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static char text[DBL_MAX_10_EXP + DBL_DECIMAL_DIG + sizeof "0."];

/* Prints the magnitude without its point, and sets `point` to where that was. */
static void print(const char *format, int decimals, double number, int *point, int *is_negative) {
  snprintf(text, sizeof text, format, decimals, fabs(number));
  *is_negative = isfinite(number) && signbit(number);
  *point = strspn(text, "0123456789");
  if (text[*point] == '.')
    memmove(text + *point, text + *point + 1, strlen(text + *point));
}

static int at_most_useful(int digits) { return digits < DBL_DECIMAL_DIG ? digits : DBL_DECIMAL_DIG; }

weak char *ecvt(double number, int digits, int *point, int *is_negative) {
  print("%.*e", digits > 0 ? at_most_useful(digits) - 1 : DBL_DECIMAL_DIG, number, point, is_negative);
  if (isfinite(number)) {
    *point += atoi(strchr(text, 'e') + 1);
    text[digits > 0 ? at_most_useful(digits) : 0] = 0;
  }
  return text;
}

/* A negative count of decimals rounds to tens, hundreds and so on. */
weak char *fcvt(double number, int decimals, int *point, int *is_negative) {
  int zeros = 0;
  for (; decimals < 0 && isfinite(number) && fabs(number) >= 10; decimals++, zeros++)
    number /= 10;
  print("%.*f", decimals > 0 ? at_most_useful(decimals) : 0, number, point, is_negative);
  size_t length = strlen(text), leading = number && decimals > 0 ? strspn(text, "0") : 0;
  memset(text + length, '0', zeros);
  text[length + zeros] = 0;
  *point += zeros - leading;
  return text + leading;
}
