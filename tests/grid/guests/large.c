/* large MIB HOT_MIB: fills that much memory with what does not compress, and rewrites the hot part
 * and one cold word at every step, until a file named `stop` appears. It then checks every word.
 * It prints a line every 100 ms, and one for each time that it stood still for over 20 ms. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#define WORDS_IN_A_MIB (1 << 17)

static uint64_t noise(uint64_t x) {
  x = (x + 1) * 0x9e3779b97f4a7c15u;
  x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9u;
  return x ^ x >> 27;
}

static double wall_ms(void) {
  struct timespec now;
  clock_gettime(CLOCK_REALTIME, &now);
  return now.tv_sec * 1e3 + now.tv_nsec / 1e6;
}

int main(int argc, char **argv) {
  size_t words = atof(argv[1]) * WORDS_IN_A_MIB, hot = atof(argv[2]) * WORDS_IN_A_MIB;
  uint64_t *memory = malloc(words * sizeof *memory), steps = 0;
  for (size_t i = 0; i < words; i++)
    memory[i] = noise(i);
  setvbuf(stdout, NULL, _IOLBF, 0);

  for (double last = wall_ms(), told = 0; access("stop", F_OK) != 0; steps++) {
    for (size_t i = 0; i < hot; i++)
      memory[i] += 3;
    memory[words - 1 - steps % words] += 5;
    usleep(1000);
    double now = wall_ms();
    if (now - last > 20)
      printf("stood still %.1f\n", now - last);
    if (now - told > 100)
      printf("at %.0f\n", told = now);
    last = now;
  }

  for (size_t i = 0; i < words; i++) {
    uint64_t visits = steps / words + (words - 1 - i < steps % words);
    if (memory[i] != noise(i) + (i < hot ? 3 * steps : 0) + 5 * visits) {
      printf("word %zu is wrong\n", i);
      return 1;
    }
  }
  puts("every word is right");
}
