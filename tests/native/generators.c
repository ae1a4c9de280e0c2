#include <stdlib.h>

#include "show.h"

#define SOME(format, call) \
  for (int i = 0; i < 70; i++) printf(format "%c", call, i < 69 ? ' ' : '\n')

int main(void) {
  static const unsigned seeds[] = {0, 1, 42, 127773, 2147483647, 2147483648, 4294967295};
  static const size_t sizes[] = {8, 31, 32, 64, 128, 256, 300};
  static int32_t state[80], other[80];
  SOME("%d", rand());
  SOME("%a", drand48());
  for (size_t s = 0; s < COUNT(seeds); s++) {
    unsigned seed = seeds[s];
    unsigned short parts[7] = {seed, 2, 3, 4, 5, 6, 7};
    srand(seed);
    SOME("%ld", i % 2 ? rand() : random());
    SOME("%d", rand_r(&seed));
    lcong48(parts);
    SOME("%ld", nrand48(parts));
    srand48(seeds[s]);
    SOME("%ld", i % 2 ? lrand48() : mrand48());
    SOME("%a", erand48(parts));
    SHOW(seed48(parts)[2]);
    SOME("%ld", jrand48(parts) + lrand48());

    struct drand48_data data;
    double fraction;
    long integer;
    srand48_r(seeds[s], &data);
    SOME("%a", (drand48_r(&data, &fraction), mrand48_r(&data, &integer), fraction + integer));
    for (size_t z = 0; z < COUNT(sizes); z++) {
      char *before = initstate(seeds[s], (char *)state, sizes[z]);
      SOME("%ld", random());
      SHOW(setstate(before) == (char *)state);
      SHOW(random());
      setstate((char *)state);
      SHOW(random());
      setstate(before);

      struct random_data own = {0};
      int32_t number;
      SHOW(initstate_r(seeds[s], (char *)other, sizes[z], &own) || srandom_r(seeds[s] + 1, &own));
      SOME("%d", (random_r(&own, &number), number));
    }
  }
  SHOW(initstate(1, (char *)state, 7));
  SHOW(RAND_MAX);
  SHOW(arc4random_uniform(10) < 10);
}
