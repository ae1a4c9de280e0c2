// A stop on a tour: the thread tells where it is, and works until the test makes a file of that name.
#include "work.h"
#include <stdio.h>
#include <unistd.h>

static void work_until(const char *name) {
  while (access(name, F_OK) != 0) work(1);
}

static void stop(const char *name, int worker) {
  printf("%d at %s.\n", worker, name);
  fflush(stdout);
  work_until(name);
}
