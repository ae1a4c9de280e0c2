#define _GNU_SOURCE
#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <wchar.h>

#include "show.h"

static void read_real(const char *text) {
  char *end;
  errno = 0;
  union { double number; uint64_t bits; } twice = {strtod(text, &end)};
  printf("%.60s: %" PRIx64 " %d %td", text, twice.bits, errno, end - text);
  errno = 0;
  union { float number; uint32_t bits; } single = {strtof(text, &end)};
  printf(", %" PRIx32 " %d\n", single.bits, errno);
}

static void read_integer(const char *text, int base) {
  char *end = (char *)text;
  errno = 0;
  long number = strtol(text, &end, base);
  printf("%s in %d: %ld %d %td", text, base, number, errno, end - text);
  errno = 0;
  unsigned long natural = strtoul(text, NULL, base);
  printf(", %lu %d", natural, errno);
  printf(", %d %ld\n", atoi(text), atol(text));
}

int main(void) {
  static const char *const pieces[] = {
      "0", "0", "1", "5", "123456789", "9223372036854775807", "9223372036854775808", "18446744073709551615", "-", "+",
      ".", ".", "e", "e-", "E+3", "e308", "e-31", "e-4", "0x", "0X1", "p", "p-107", "ff", "z", " ", "inf", "INITY",
      "nan", "(", "(7)", ")", "d0"};
  static const int bases[] = {0, 0, 10, 10, 16, 8, 2, 36, 1, 37};
  static const char *const corners[] = {
      "2.2250738585072011e-308", "2.2250738585072013e-308", "2.4703282292062327e-324", "2.4703282292062328e-324",
      "1.7976931348623158e308", "1.7976931348623159e308", "0x1p-1074", "0x1.8p-1074", "0x1p-1075",
      "0x1.fffffffffffff8p1023", "0x.fffffffffffffcp-1022", "1e99999999999999999999", "1e-99999999999999999999",
      "0e99999999999999999999", "9007199254740993", "0x1.00000000000008000000000000000000000001p0", "1.17549428e-38",
      "3.4028235677973366e38"};
  char text[2000];
  for (size_t i = 0; i < COUNT(corners); i++)
    read_real(corners[i]);
  for (int i = 0; i < 8000; i++) {
    *text = 0;
    APPEND_SOME(text, pieces, 6);
    read_real(text);
    read_integer(text, PICK(bases));
  }
  /* Numbers that lie half way between two doubles, or nearly so. glibc 2.36 misrounds a few subnormal ones. */
  for (int i = 0; i < 3000; i++) {
    long mantissa = draw() >> 10 | 1 | 1L << 53;
    long double halfway = ldexpl(mantissa, below(2050) - 1075);
    sprintf(text, "%.*Le", below(4) ? below(25) : 900, halfway);
    read_real(text);
    strchr(text, 'e')[-1] = '1';
    read_real(text);
  }
  wchar_t *end;
  SHOW_REAL(wcstod(L" 2.5e1x", &end));
  SHOW(*end);
  SHOW(wcstol(L" none", &end, 10));
  SHOW(*end);
  SHOW(wcstoull(L"0x1F\u00e9", NULL, 0));
  SHOW_REAL(strtold("0.1", NULL));
  SHOW(strtold("1e4000", NULL) > DBL_MAX);
  SHOW(strtold("1e5000", NULL) == HUGE_VALL);
}
