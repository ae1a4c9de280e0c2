/* What a failed assertion prints. */
#include <assert.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void report(const char *file, int line, const char *function, const char *before, const char *what,
                   const char *after) {
  const char *program = program_invocation_short_name ? program_invocation_short_name : "";
  fprintf(stderr, "%s%s%s:%d: %s%s%s%s%s.\n", program, *program ? ": " : "", file, line, function ? function : "",
          function ? ": " : "", before, what, after);
  fflush(stderr);
}

weak _Noreturn void __assert_fail(const char *condition, const char *file, int line, const char *function) {
  report(file, line, function, "Assertion `", condition, "' failed");
  abort();
}

weak _Noreturn void __assert_perror_fail(int error, const char *file, int line, const char *function) {
  report(file, line, function, "Unexpected error: ", strerror(error), "");
  abort();
}
