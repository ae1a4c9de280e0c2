// Takes as many blocks of 1 GiB as its argument says, or as it can get, and touches little of each.
#include "gate.h"

enum { GIB = 1 << 30 };
static volatile int *blocks[4096];

int main(int argc, char **argv) {
  int count = 0;
  for (; count < atoi(argv[1]) && (blocks[count] = malloc(GIB)); count++) {
    blocks[count][GIB / 8] = count;
    if (count == 1) gate(1);
  }
  // Pages that a checkpoint has seen below 4 GiB are written again.
  for (int block = 0; block < count; block++) blocks[block][GIB / 8] += 7;
  gate(2);
  for (int block = 0; block < count; block++) CHECK(blocks[block][GIB / 8] == block + 7);
  printf("%d GiB\n", count);
}
