#include <getopt.h>
#include <stdlib.h>

#include "show.h"

static int flag;

static const struct option options[] = {
    {"steps", required_argument, NULL, 'n'},   {"step-size", required_argument, NULL, 's'},
    {"verbose", no_argument, &flag, 5},        {"color", optional_argument, NULL, 'c'},
    {"colour", optional_argument, NULL, 'c'},  {"all", no_argument, NULL, 'a'},
    {"all-but", required_argument, NULL, 300}, {NULL}};

static void try(void) {
  static const char *const letters[] = {"abn:c::", "abn:c::", ":abn:", "+abn:", "-abn:", "+:n:", "an:W;"};
  static char *const pool[] = {"in",    "out",         "7",         "-",     "--",       "-a",     "-ab",
                               "-n",    "-n5",         "-bn",       "-c",    "-cx",      "-z",     "-az",
                               "-:",    "--steps",     "--steps=3", "--ste", "--step-",  "--verb", "--verbose=1",
                               "--col", "--color=red", "--all",     "--al",  "--none=1", "--=",    "-steps",
                               "-col",  "-v",          "-all",      "-W",    "-Wall",    "all"};
  char *words[10] = {"tool"};
  int count = 1 + below(8), kind = below(3), result;
  const char *known = PICK(letters);
  printf("\n%d %s:", kind, known);
  for (int i = 1; i < count; i++)
    printf(" %s", words[i] = PICK(pool));
  optind = 0;
  opterr = below(8);
  do {
    int index = -1;
    flag = 0;
    result = (kind == 2 ? getopt_long_only : getopt_long)(count, words, known, kind ? options : NULL, &index);
    printf("\n  %d at %d, %s, %d %d %d", result, optind, optarg ? optarg : "none", optopt, index, flag);
    /* Programs take further arguments of an option themselves. */
    if (result == 'a' && index >= 0 && optind < count && !below(3))
      optind++;
  } while (result != -1);
  for (int i = 1; i < count; i++)
    printf(" %s", words[i]);
}

int main(void) {
  SHOW(optind * 1000 + opterr * 100 + optopt);
  for (int i = 0; i < 6000; i++) {
    if (i == 5500)
      setenv("POSIXLY_CORRECT", "1", 1);
    try();
  }
}
