/* unflushed [LINES]: prints numbered lines so fast that Rove gathers them, and never flushes. The file
   `count` says how many it has printed. After LINES of them it reads beyond its memory. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

__attribute__((import_module("rove_v1"), import_name("checkpoint"))) void request_checkpoint(void);

int main(int argc, char **argv) {
  long lines = argc > 1 ? atol(argv[1]) : -1;
  int count = open("count", O_WRONLY | O_CREAT, 0666);
  for (long line = 0; line != lines; line++) {
    printf("%ld\n", line);
    char digits[16];
    pwrite(count, digits, sprintf(digits, "%ld", line + 1), 0);
    if (line == 3000)
      request_checkpoint();
    for (volatile int pause = 0; pause < 10000; pause++) {
    }
  }
  return *(volatile int *)-4;
}
