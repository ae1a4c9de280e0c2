/* Uses as many KiB of stack as asked: in frames of 1 KiB, or in one array in a leaf function. */
#include <stdlib.h>
#include <string.h>

static int recurse(unsigned depth) {
  volatile char frame[1000];
  frame[depth % 1000] = 1;
  return depth ? recurse(depth - 1) * frame[depth % 1000] : 0;
}

__attribute__((noinline)) static int one_array(unsigned kib) {
  volatile char array[kib * 1024UL];
  array[kib] = 0;
  return array[kib];
}

int main(int argc, char **argv) {
  unsigned kib = strtoul(argv[argc - 1], NULL, 10);
  return strcmp(argv[1], "array") ? recurse(kib) : one_array(kib);
}
