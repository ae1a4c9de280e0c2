// flags: -D_GNU_SOURCE -w
// flags: -w
#include <err.h>
#include <error.h>
#include <libgen.h>
#include <locale.h>
#include <signal.h>
#include <stdlib.h>

#include "show.h"

int main(void) {
  char text[64];
  for (int number = -1; number < 136; number++)
    puts(strerror(number));
  for (int number = 0; number < 34; number++)
    puts(strsignal(number));
  SHOW_TEXT(strsignal(SIGRTMIN + 2));
#ifdef _GNU_SOURCE
  SHOW_TEXT(strerror_r(EDOM, text, sizeof text));
  SHOW_TEXT(strerror_r(999, text, sizeof text));
  SHOW_TEXT(strerrorname_np(EAGAIN));
  SHOW_TEXT(sigabbrev_np(SIGTERM));
  SHOW_TEXT(program_invocation_short_name);
#else
  SHOW(strerror_r(EDOM, text, 8));
  SHOW_TEXT(text);
  SHOW(strerror_r(999, text, sizeof text));
  SHOW_TEXT(text);
#endif
  static const char *const paths[] = {"", "/", "///", "a", "/a", "a/", "/a/b//", "a/b.c", "."};
  for (size_t i = 0; i < COUNT(paths); i++) {
    printf("%s ", basename(strcpy(text, paths[i])));
    puts(dirname(strcpy(text, paths[i])));
  }

  SHOW_TEXT(setlocale(LC_ALL, NULL));
  SHOW_TEXT(setlocale(LC_ALL, ""));
  SHOW(MB_CUR_MAX);
  SHOW(setlocale(LC_ALL, "xx_YY.UTF-8") != NULL);
  printf("%s\n", setlocale(LC_ALL, "C.UTF-8"));
  SHOW(mbstowcs(NULL, "\xc3\xa9", 0));
  SHOW_TEXT(setlocale(LC_ALL, "POSIX"));
  SHOW_TEXT(localeconv()->decimal_point);

  errno = EACCES;
  perror("opening");
  errno = EPIPE;
  perror(NULL);
  psignal(SIGINT, "got");
  errno = ENOSPC;
  warn("writing %d", 1);
  error(0, 0, "plain %d", 1);
  error_at_line(0, EINVAL, "deck.in", 12, "bad %s", "value");
  error_one_per_line = 1;
  for (int i = 0; i < 2; i++)
    error_at_line(0, 0, "deck.in", 13, "once");
  SHOW(error_message_count);
  error(3, ENOENT, "giving up");
}
