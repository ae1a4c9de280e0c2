// arguments: abort
// arguments: ignored
// arguments: term
// arguments: alarm
// arguments: reraise
// arguments: exit
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "show.h"

static void say(int number) { printf("signal %d\n", number); }

static void pass_on(int number) {
  signal(number, SIG_DFL);
  raise(number);
  puts("it is blocked until the handler returns");
}

static void leave(int number) { exit(number); }
static void at_exit(void) { printf("without a newline"); }

static void spin(void) {
  ualarm(1000, 0);
  for (volatile int turns = 0;; turns ^= 1) {}
}

int main(int count, char **words) {
  setlinebuf(stdout);
  puts(words[1]);
  atexit(at_exit);
  if (!strcmp(words[1], "abort"))
    signal(SIGABRT, say), abort();
  if (!strcmp(words[1], "ignored"))
    signal(SIGABRT, SIG_IGN), abort();
  if (!strcmp(words[1], "term"))
    raise(SIGCHLD), kill(getpid(), SIGTERM);
  if (!strcmp(words[1], "alarm"))
    spin();
  if (!strcmp(words[1], "reraise"))
    signal(SIGALRM, pass_on), spin();
  if (!strcmp(words[1], "exit"))
    signal(SIGALRM, leave), spin();
  return 1;
}
