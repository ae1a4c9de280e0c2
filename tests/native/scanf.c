// flags: -w
#define _GNU_SOURCE
#include <stdlib.h>
#include <wchar.h>

#include "show.h"

static const char *const pieces[] = {"0", "0", "1", "7", "9", "25", "4294967297", "99999999999999999999", "-", "+", ".",
                                     ".", "e", "E-", "x", "0x", "p", "f", " ", "\n", ",", "inf", "inity", "nan", "in",
                                     "(nil)", "%", "]", "eV"};
static const char *const fields[] = {"%d",    "%i",       "%u",    "%o",    "%x",  "%ld",  "%hhd", "%hu", "%lli",
                                     "%zu",   "%p",       "%2d",   "%3i",   "%1x", "%f",   "%lf",  "%lg", "%le",
                                     "%la",   "%3lf",     "%2f",   "%s",    "%3s", "%c",   "%4c",  " %c", "%[0-9]",
                                     "%[^,]", "%2[]e.-]", "%*d%d", "%*s%n", ",%d", " ,%d", "%%%d", "%'d"};

/* Prints what was stored, and what a stream would give next. */
static void try(const char *input, const char *format) {
  uint64_t stored[2][40] = {{0}};
  int from_text = sscanf(input, format, stored[0], stored[1]);
  printf("[%s] %s: %d %lx %lx %lx", input, format, from_text, stored[0][0], stored[0][1], stored[1][0]);
  if (*input) {
    FILE *stream = fmemopen((void *)input, strlen(input), "r");
    int from_stream = fscanf(stream, format, stored[0], stored[1]);
    printf(" %d at %ld", from_stream, ftell(stream));
    fclose(stream);
  }
  puts("");
}

int main(void) {
  for (int i = 0; i < 20000; i++) {
    char input[200] = "", format[40] = "";
    APPEND_SOME(input, pieces, 5);
    strcat(format, PICK(fields));
    APPEND_SOME(format, fields, 1);
    try(input, format);
  }

  char *word, *rest, digits[500] = "0.";
  int first, second;
  long double precise;
  wchar_t wide[8];
  SHOW(sscanf("two words here", "%ms %m[a-z ]", &word, &rest));
  printf("%s|%s\n", word, rest);
  SHOW(sscanf("1 2", "%2$d %1$d", &first, &second) * 100 + first * 10 + second);
  SHOW(sscanf("0.375 wide", "%Lf %ls", &precise, wide));
  printf("%Lf %ls\n", precise, wide);
  memset(digits + 2, '3', 400);
  try(digits, "%lf%n");
}
