/* A recursive merge sort that compares through a function pointer. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int is_less(unsigned a, unsigned b) { return a < b; }
static int (*volatile chosen)(unsigned, unsigned) = is_less;

static void sort(unsigned *keys, unsigned *spare, int count, int (*before)(unsigned, unsigned)) {
  if (count < 2)
    return;
  int half = count / 2, left = 0, right = half, out = 0;
  sort(keys, spare, half, before);
  sort(keys + half, spare, count - half, before);
  while (left < half && right < count)
    spare[out++] = before(keys[right], keys[left]) ? keys[right++] : keys[left++];
  while (left < half)
    spare[out++] = keys[left++];
  memcpy(keys, spare, out * sizeof *keys);
}

int main(int argc, char **argv) {
  int count = atoi(argv[1]), rounds = atoi(argv[argc - 1]);
  unsigned *keys = malloc(count * sizeof *keys), *spare = malloc(count * sizeof *keys), state = 1;
  while (rounds--) {
    for (int i = 0; i < count; i++)
      keys[i] = state = state * 1664525 + 1013904223;
    sort(keys, spare, count, chosen);
  }
  printf("%u\n", keys[count / 2]);
}
