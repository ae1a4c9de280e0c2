/* Shell commands. Programs often run one on a side path, so these link, and fail as POSIX allows. */
#include <stdio.h>
#include <stdlib.h>

#include "gap.h"

/* Few callers look at the result, and the missing effect would be hard to trace. */
static int refuse(const char *function, const char *command) {
  fprintf(stderr, "%s: a Rove job cannot start processes, so this was not run: %s\n", function, command);
  return fail(ENOSYS);
}

/* A null command asks whether there is a shell. */
GAP int system(const char *command) { return command ? refuse("system", command) : 0; }

GAP FILE *popen(const char *command, const char *mode) {
  refuse("popen", command);
  return NULL;
}

GAP int pclose(FILE *stream) { return fail(ECHILD); }
