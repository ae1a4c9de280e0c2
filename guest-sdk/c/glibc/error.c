/* GNU's error and error_at_line. */
#include <errno.h>
#include <error.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

weak void (*error_print_progname)(void);
weak unsigned error_message_count;
weak int error_one_per_line;

static void begin(const char *separator) {
  fflush(stdout);
  flockfile(stderr);
  if (error_print_progname)
    error_print_progname();
  else
    fprintf(stderr, "%s%s", program_invocation_name, separator);
}

static void finish(int status, int number, const char *format, va_list list) {
  vfprintf(stderr, format, list);
  fprintf(stderr, "%s%s\n", number ? ": " : "", number ? strerror(number) : "");
  error_message_count++;
  fflush(stderr);
  funlockfile(stderr);
  if (status)
    exit(status);
}

weak void error(int status, int number, const char *format, ...) {
  begin(": ");
  va_list list;
  va_start(list, format);
  finish(status, number, format, list);
  va_end(list);
}

weak void error_at_line(int status, int number, const char *file, unsigned line, const char *format, ...) {
  static const char *last_file;
  static unsigned last_line;
  if (error_one_per_line) {
    if (line == last_line && (file == last_file || (file && last_file && !strcmp(file, last_file))))
      return;
    last_file = file, last_line = line;
  }
  begin(":");
  if (file)
    fprintf(stderr, "%s:%u:", file, line);
  fputc(' ', stderr);
  va_list list;
  va_start(list, format);
  finish(status, number, format, list);
  va_end(list);
}
