/* An array sized for the largest problem, of which this run uses two bytes. Waits for stdin to end. */
#include "expect.h"

static volatile char array[1600 << 20];

int main(void) {
  EXPECT(array[0]++ == 0 && array[sizeof array - 1]++ == 0);
  puts("ready");
  fflush(stdout);
  EXPECT(getchar() == EOF);
}
