// Four steps that each change memory, files and output, and then an end that argv[1] chooses.
#include <fcntl.h>
#include <stdint.h>

#include "gate.h"

static uint32_t noise[1 << 16];

int main(int argc, char **argv) {
  FILE *streamed = fopen("streamed.txt", "w");
  int in_place = open("in-place.txt", O_RDWR | O_CREAT, 0644);
  CHECK(streamed && in_place >= 0);
  uint32_t hash = 1;
  for (int step = 1; step <= 4; step++) {
    for (int i = 0; i < 1 << 16; i++) noise[i] = hash = (hash + noise[i]) * 2654435761u + step;
    for (int record = 0; record < 150; record++) {
      printf("step %d line %d\n", step, record);
      fprintf(streamed, "%d %d %08x\n", step, record, noise[record]);

      FILE *appended = fopen("appended.txt", "a");
      CHECK(appended && fprintf(appended, "%d %d\n", step, record) > 0 && !fclose(appended));

      // A replay over a file that was not rolled back would count twice.
      char count[8] = "0";
      CHECK(pread(in_place, count, 7, record % 7 * 8) >= 0);
      snprintf(count, sizeof count, "%07d", atoi(count) + 1);
      count[7] = '\n';
      CHECK(pwrite(in_place, count, 8, record % 7 * 8) == 8);
    }
    gate(step);
  }
  printf("hash %08x\n", hash);
  fflush(NULL);
  const char *end = argc > 1 ? argv[1] : "0";
  if (!strcmp(end, "trap")) __builtin_trap();
  if (!strcmp(end, "sleep")) {
    fputs("sleeping\n", stderr);
    sleep(3600);
  }
  if (!strcmp(end, "spin"))
    for (volatile int forever = 1; forever;) {}
  if (!strcmp(end, "yes"))
    for (;;) puts("y");
  exit(atoi(end));
}
