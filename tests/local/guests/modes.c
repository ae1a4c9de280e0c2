// Prints the modes of its arguments, and leaves files with chosen modes, also in /tmp and in tmp.
#include <fcntl.h>
#include <sys/stat.h>

#include "gate.h"

static void make(const char *path, mode_t mode) {
  int fd = open(path, O_WRONLY | O_CREAT, mode);
  CHECK(write(fd, path, strlen(path)) > 0 && !close(fd));
}

int main(int argc, char **argv) {
  mkdir("tmp", 0777);
  make("plain", 0666), make("private", 0600), make("setuid", 06755), make("locked", 0);
  make("tmp/same", 0666), make("/tmp/same", 0666), make("/tmp/scratch", 0666);
  CHECK(!chmod("tmp", 0500));
  gate(1);
  for (int i = 1; i < argc; i++) {
    struct stat status;
    CHECK(!stat(argv[i], &status));
    printf("%o ", status.st_mode & 07777);
  }
}
