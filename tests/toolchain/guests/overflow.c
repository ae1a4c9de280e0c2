/* A function that calls nothing overruns its stack with one array: on a thread if given an argument. */
#include <pthread.h>
#include <stdlib.h>

__attribute__((noinline)) static void *leaf(void *size) {
  volatile char array[(size_t)size];
  array[0] = 1;
  return NULL;
}

int main(int argc, char **argv) {
  /* Without the check, the thread's array would lie in this block, and nothing would trap. */
  void *volatile below = malloc(32 << 20);
  void *volatile size = (void *)(9 << 20);
  pthread_t thread;
  if (argc == 1)
    return leaf(size) != NULL;
  return !below || pthread_create(&thread, NULL, leaf, size) || pthread_join(thread, NULL);
}
