// After a gate, asks for what its argument names, and exits with 1 if that is refused.
#include <fcntl.h>
#include <pthread.h>

#include "gate.h"

static void *idle(void *unused) { return unused; }

int main(int argc, char **argv) {
  gate(1);
  if (!strcmp(argv[1], "thread")) return pthread_create(&(pthread_t){0}, NULL, idle, NULL) != 0;
  if (!strcmp(argv[1], "file")) return open("file", O_WRONLY | O_CREAT, 0644) < 0;
  void *volatile block = malloc(1 << 30);
  return !block;
}
