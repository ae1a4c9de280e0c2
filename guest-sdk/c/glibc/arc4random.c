/* Random numbers that come straight from the host. */
#include <stdint.h>
#include <stdlib.h>
#include <sys/random.h>

weak void arc4random_buf(void *bytes, size_t length) {
  for (ssize_t got; length; bytes = (char *)bytes + got, length -= got)
    if ((got = getrandom(bytes, length, 0)) < 0)
      abort();
}

weak uint32_t arc4random(void) {
  uint32_t number;
  arc4random_buf(&number, sizeof number);
  return number;
}

weak uint32_t arc4random_uniform(uint32_t bound) {
  if (!bound)
    return 0;
  /* What remains after the lowest 2^32 mod bound numbers divides evenly. */
  for (uint32_t number;;)
    if ((number = arc4random()) >= -bound % bound)
      return number % bound;
}
