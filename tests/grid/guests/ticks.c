/* ticks COUNT MILLISECONDS: prints a chain of COUNT values, and sleeps between them. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int main(int argc, char **argv) {
  uint64_t value = 1;
  for (long tick = 0; tick < atol(argv[1]); tick++) {
    value = (value ^ value >> 29) * 0xbf58476d1ce4e5b9u + 1;
    printf("%ld %016llx\n", tick, (unsigned long long)value);
    fflush(stdout);
    usleep(atol(argv[2]) * 1000);
  }
}
