/* The sieve of Eratosthenes: loops of one store, with every trip count. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int main(int argc, char **argv) {
  int limit = atoi(argv[1]), rounds = atoi(argv[argc - 1]), primes = 0;
  char *is_composite = malloc(limit);
  while (rounds--) {
    memset(is_composite, 0, limit);
    for (int n = 2; n * n < limit; n++)
      if (!is_composite[n])
        for (int multiple = n * n; multiple < limit; multiple += n)
          is_composite[multiple] = 1;
    for (int n = 2; n < limit; n++)
      primes += !is_composite[n];
  }
  printf("%d\n", primes);
}
