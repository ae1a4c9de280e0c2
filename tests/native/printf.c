// flags: -w -fno-builtin
#define _GNU_SOURCE
#include <float.h>
#include <limits.h>
#include <locale.h>
#include <math.h>
#include <wchar.h>

#include "show.h"

static const char *const flags[] = {"-", "+", " ", "#", "0", "'"};
static const char *const widths[] = {"", "", "", "1", "5", "12", "30"};
static const char *const precisions[] = {"", "", "", ".", ".0", ".1", ".2", ".3", ".6", ".10", ".15", ".17", ".40"};

static const char *format_with(const char *length, const char *letters) {
  static char format[32];
  strcpy(format, "%");
  APPEND_SOME(format, flags, 3);
  strcat(format, PICK(widths));
  strcat(format, PICK(precisions));
  strcat(format, length);
  return strncat(format, letters + below(strlen(letters)), 1);
}

#define TRY(...)                                     \
  do {                                               \
    printf("%s [", format);                          \
    errno = ENOENT;                                  \
    printf("] %d\n", printf(format, ##__VA_ARGS__)); \
  } while (0)

static double some_real(void) {
  static const double corners[] = {0,   -0.0,   0.5,  1.5,     2.5,     0.125,        0.95,     9.5,       0.05,
                                   1e5, 0.0001, 1e23, DBL_MAX, DBL_MIN, DBL_TRUE_MIN, INFINITY, -INFINITY, NAN};
  union { uint64_t bits; double number; } any = {draw()};
  switch (below(5)) {
  case 0: return PICK(corners);
  case 1: return isnan(any.number) ? 1 : any.number;
  case 2: return (below(20001) - 10000) / 16.0;
  case 3: return below(100000) / 1000.0;
  default: return ldexp((int64_t)any.bits, below(100) - 110);
  }
}

static void sweep(void) {
  static const char *const lengths[] = {"", "", "h", "hh", "l", "ll", "L", "q", "j", "z", "Z", "t"};
  static const char *const strings[] = {NULL, "", "a", "some longer text"};
  const char *format = format_with(PICK(lengths), "diuoxXb");
  long integer = below(4) ? (long)draw() : 0;
  integer >>= below(64);
  TRY(integer);
  format = format_with("", "p");
  TRY((void *)integer);
  format = format_with("", "s");
  TRY(PICK(strings));
  format = format_with("", "cm%y");
  TRY('x');
  for (int i = 0; i < 4; i++) {
    format = format_with("", "aAeEfFgGeg");
    TRY(some_real());
  }
  format = format_with("L", "aefg");
  TRY((long double)some_real());
}

int main(void) {
  for (int i = 0; i < 4000; i++)
    sweep();

  char text[64] = "begin";
  int count = -1;
  long long long_count = -1;
  SHOW(sprintf(text, "%s, and %d more", text, 3));
  SHOW_TEXT(text);
  SHOW(snprintf(text, 4, "%d", 123456));
  SHOW_TEXT(text);
  SHOW(snprintf(NULL, 0, "%.300f%5000d", 1e-5, 1));
  SHOW(snprintf(NULL, 0, "%3000000000d", 1));
  SHOW(printf("%.1080f %.0f %5000d\n", DBL_TRUE_MIN, DBL_MAX, 7));
  SHOW(printf("%.30Lg %Lf %.20Le\n", 0x1p-16000L, 0x1p300L, 0x1.8p16000L));
  SHOW(printf("%*d|%-*d|%*d|%.*f|%.*f\n", 4, 1, 4, 2, -4, 3, 2, 1.0, -2, 1.0));
  SHOW(printf("%11$s %2$.*1$f %3$Lf %10$d %9$d %8$d %7$d %6$d %5$ld %4$c %2$g\n", 2, 0.5, 1.5L, 'c', 5L, 6, 7, 8, 9, 10,
              "a"));
  SHOW(printf("abc%n%5d%lln\n", &count, 1, &long_count));
  SHOW(count * 100 + long_count);
  SHOW(printf("%ls %5lc %.2S %C %ls\n", L"wide", L'w', L"wide", L'c', NULL));
  SHOW(snprintf(text, sizeof text, "%ls", L"\u00e9"));
  SHOW(snprintf(text, sizeof text, "100%"));
  SHOW(fprintf(stdin, "x"));
  setlocale(LC_ALL, "C.UTF-8");
  SHOW(printf("%6ls|%.3ls|%lc\n", L"\u00e9\u20ac", L"\u00e9\u20ac", L'\u20ac'));
}
