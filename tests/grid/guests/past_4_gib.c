// Prints lines for ever, from a memory of over 4 GiB and while it rounds upward. It exits with 1 if
// either is lost. With an argument, it follows a null pointer instead.
#include <fenv.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { BLOCKS = 6 };
static volatile long *volatile blocks[BLOCKS];
static volatile double three = 3;

int main(int argc, char **argv) {
  if (argc > 1) return *blocks[0];
  fesetround(FE_UPWARD);
  feraiseexcept(FE_OVERFLOW);
  for (int block = 0; block < BLOCKS; block++) *(blocks[block] = malloc(1 << 30)) = block;
  unsigned long long cycles = 0;
  for (long step = 0;; step++) {
    for (int block = 0; block < BLOCKS; block++)
      if ((*blocks[block])++ != step + block) return 1;
    if (1 / three != 0x1.5555555555556p-2) return 1;
    if (fetestexcept(FE_ALL_EXCEPT) != (FE_OVERFLOW | FE_INEXACT)) return 1;
    unsigned long long before = cycles;
    if ((cycles = __builtin_readcyclecounter()) <= before) return 1;
    printf("step %ld\n", step);
    fflush(stdout);
    usleep(10000);
  }
}
