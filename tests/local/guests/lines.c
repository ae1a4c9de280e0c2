// Prints as many lines as its first argument says, and never flushes. The second is what it does
// then: `spin`, `sleep`, `trap`, `ask` about itself, or `stop` or `quit` in the middle of a line.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int main(int argc, char **argv) {
  for (int line = 0; line < atoi(argv[1]); line++) printf("line %d of a log that is no terminal\n", line);
  if (!strcmp(argv[2], "spin"))
    for (volatile unsigned round = 0;; round++) {}
  if (!strcmp(argv[2], "sleep")) sleep(3600);
  if (!strcmp(argv[2], "trap")) __builtin_trap();
  if (!strcmp(argv[2], "stop")) fputs("and a half", stdout);
  if (!strcmp(argv[2], "quit")) _exit(write(STDOUT_FILENO, "and a half", 10) != 10);
  if (!strcmp(argv[2], "ask")) printf("%d %d\n", isatty(STDOUT_FILENO), getpid());
}
