/* spin [serial]: computes for ever, in parallel loops or on one thread. */
#include <stdint.h>

#define PIECES 12

static volatile uint64_t results[PIECES];

int main(int argc, char **argv) {
  for (;;) {
#pragma omp parallel for if (argc == 1)
    for (int piece = 0; piece < PIECES; piece++) {
      uint64_t x = results[piece];
      for (int i = 0; i < 2000000; i++)
        x = (x ^ x >> 29) * 0xbf58476d1ce4e5b9u + 1;
      results[piece] = x;
    }
  }
}
