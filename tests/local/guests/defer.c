// Puts checkpoints off for three seconds, and then sleeps.
#include <stdio.h>
#include <unistd.h>

__attribute__((import_module("rove_v1"), import_name("defer_checkpoints"))) void defer(int begins);

int main(void) {
  defer(1);
  sleep(1);
  fputs("a second has passed\n", stderr);
  sleep(2);
  puts("consistent");
  defer(0);
  sleep(3600);
}
