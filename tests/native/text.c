// flags: -w -fno-builtin
#define _GNU_SOURCE
#include <ctype.h>
#include <fnmatch.h>
#include <langinfo.h>
#include <locale.h>
#include <regex.h>
#include <stdlib.h>
#include <wchar.h>
#include <wctype.h>

#include "show.h"

static void characters(void) {
  for (int c = EOF; c < 256; c++)
    printf("%d: %d%d%d%d%d%d%d%d %d %d\n", c, !!isalpha(c), !!isblank(c), !!iscntrl(c), !!isgraph(c), !!isprint(c),
           !!ispunct(c), !!isspace(c), !!isxdigit(c), toupper(c), tolower(c));
}

static void strings(void) {
  char text[32] = "a,,b", *rest = text;
  SHOW(strcmp("a", "d"));
  SHOW(strncmp("\xff", "a", 1));
  SHOW(memcmp("az", "ab", 2));
  SHOW(strcasecmp("A_", "aA"));
  SHOW(strcoll("a", "B"));
  SHOW(strverscmp("step9", "step10") < 0);
  SHOW(strstr(text, "") - text);
  SHOW(memmem(text, 4, "", 0) == text);
  SHOW_TEXT((strsep(&rest, ","), strsep(&rest, ","), rest));
  SHOW_TEXT(l64a(12345));
  SHOW_TEXT(gcvt(1234.5678, 6, text));
  int point, sign;
  SHOW_TEXT(fcvt(1264.5, -2, &point, &sign));
  SHOW(point);
  static const double numbers[] = {0, 0.1, -0.00012345, 1234.5678, 9.25, 1e20};
  static const int digits[] = {0, 3, 16};
  for (size_t i = 0; i < COUNT(numbers) * COUNT(digits); i++) {
    printf("%s", ecvt(numbers[i / 3], digits[i % 3], &point, &sign));
    printf(" %d %d, ", point, sign);
    printf("%s", fcvt(numbers[i / 3], digits[i % 3], &point, &sign));
    printf(" %d %d\n", point, sign);
  }
}

static void patterns(void) {
  static const char *const expressions[] = {
      "a|ab|abc", "(a*)*b", "\\w+", "\\bcd\\b", "[[:digit:]]{2,}", "\\s\\S", "^$", "a\\+", "\\(b\\|c\\)\\?d", "(",
      "[b-a]", "*a", "a||b", "\\<c", "[\\w]"};
  for (size_t i = 0; i < 2 * COUNT(expressions); i++) {
    regex_t compiled;
    regmatch_t found[2] = {0};
    int error = regcomp(&compiled, expressions[i / 2], i % 2 ? REG_EXTENDED : 0);
    if (!error)
      error = regexec(&compiled, "aabc cd 123 w", 2, found, 0);
    printf("%s: %d %d-%d %d\n", expressions[i / 2], error, (int)found[0].rm_so, (int)found[0].rm_eo,
           (int)found[1].rm_so);
  }
  static const char *const wildcards[] = {"*.dat", "[!a]*", "[^.]*", "?[[:alpha:]]*", "*/*", "\\.a*", "[", "*.DAT"};
  for (size_t i = 0; i < COUNT(wildcards); i++)
    printf("%d %d %d\n", fnmatch(wildcards[i], ".a/b.dat", 0),
           fnmatch(wildcards[i], ".a/b.dat", FNM_PATHNAME | FNM_PERIOD), fnmatch(wildcards[i], "b.dat", FNM_CASEFOLD));
}

static void wide(void) {
  wchar_t text[40];
  double number = 0;
  SHOW(swprintf(text, 40, L"%s %p %5.1f %ls", NULL, NULL, 2.25, L"w"));
  printf("%ls\n", text);
  SHOW(swprintf(text, 3, L"%d", 12345));
  SHOW(swscanf(L"13.6eV", L"%lf", &number) + number * 10);
  setlocale(LC_CTYPE, "C.UTF-8");
  SHOW(mbstowcs(text, "\xc3", 40));
  SHOW(towupper(0xe9));
  SHOW_TEXT(nl_langinfo(CODESET));
}

static void environment(void) {
  static char setting[] = "DEPTH=1";
  SHOW(putenv(setting));
  setting[6] = '2';
  SHOW_TEXT(getenv("DEPTH"));
  SHOW(setenv("A=B", "", 1));
  SHOW(putenv("DEPTH"));
  SHOW_TEXT(getenv("DEPTH"));
}

int main(void) {
  characters();
  strings();
  patterns();
  wide();
  environment();
}
