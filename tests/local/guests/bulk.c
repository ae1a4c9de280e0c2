// A worker thread copies 1 MiB from stdin through a file to stdout.
#include <fcntl.h>
#include <pthread.h>
#include <sys/uio.h>

#include "gate.h"

enum { SIZE = 1 << 20 };
static char input[SIZE], output[SIZE + 1];

static void *copy(void *unused) {
  for (size_t done = 0; done < SIZE;) {
    struct iovec vectors[] = {{input, 0}, {input + done, SIZE - done}};
    ssize_t count = readv(0, vectors, 2);
    CHECK(count > 0);
    done += count;
  }
  int fd = open("copy", O_RDWR | O_CREAT, 0644);
  CHECK(write(fd, input, SIZE) == SIZE && lseek(fd, 0, SEEK_SET) == 0);
  struct iovec vectors[] = {{NULL, 0}, {output, 3}, {output + 3, SIZE - 2}};
  CHECK(readv(fd, vectors, 3) == SIZE && write(1, output, SIZE) == SIZE);
  return NULL;
}

int main(void) {
  pthread_t worker;
  CHECK(!pthread_create(&worker, NULL, copy, NULL) && !pthread_join(worker, NULL));
}
