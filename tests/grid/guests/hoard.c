/* hoard files|unlinked|deep: takes 2 MiB of disk in one of these ways, and then sleeps. */
#include <assert.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

int main(int argc, char **argv) {
  static unsigned block[1 << 14];
  /* A file system may compress. */
  for (unsigned i = 0, random = 1; i < 1 << 14; i++)
    block[i] = random = random * 1664525 + 1013904223;
  puts("hoarding");
  fflush(stdout);

  if (!strcmp(argv[1], "deep")) {
    assert(mkdir("inner", 0777) == 0);
    for (int depth = 0; depth < 1000; depth++) {
      assert(mkdir("outer", 0777) == 0);
      assert(rename("inner", "outer/inner") == 0);
      assert(rename("outer", "inner") == 0);
    }
  } else
    for (int i = 0; i < 32; i++) {
      char name[16];
      sprintf(name, "%d", i);
      int file = open(name, O_WRONLY | O_CREAT, 0666);
      if (!strcmp(argv[1], "unlinked"))
        unlink(name);
      assert(write(file, block, sizeof block) == sizeof block);
    }
  sleep(3600);
}
