// flags: -std=c99 -pedantic -Wall -Werror -pthread
// flags: -std=c11 -pedantic -Wall -Werror -fopenmp
/* A strict standard leaves POSIX's newer names to the program, though threads add its older ones. */
#include <assert.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static int getline(int strndup) { return strndup + 1; }
static const int y1 = 1, index = 2, random = 3, uint = 4;

int main(void) {
  struct timespec now;
  struct sigaction old;
  char text[] = "a b", *rest;
  unsigned seed = 1;
  assert(!clock_gettime(CLOCK_MONOTONIC, &now) && !sigaction(SIGINT, NULL, &old));
  printf("%d %d %s %d\n", getline(y1 + index + random + uint), fileno(stdout), strtok_r(text, " ", &rest),
         rand_r(&seed));
  return 0;
}
