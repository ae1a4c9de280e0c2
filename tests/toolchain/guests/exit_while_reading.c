/* Exits while threads wait for input that never comes, with output of both kinds still in buffers. */
#include <pthread.h>
#include <unistd.h>

#include "expect.h"

static void *wait_for_command(void *stream) { return (void *)(size_t)getc(stream); }

int main(void) {
  FILE *inputs[] = {stdin, fopen("/dev/stdin", "r")}, *result = fopen("result", "w");
  for (int index = 0; index < 2; index++) {
    pthread_t reader;
    EXPECT(!pthread_create(&reader, NULL, wait_for_command, inputs[index]));
    /* Until the reader has the stream's lock. */
    for (; !ftrylockfile(inputs[index]); usleep(1000))
      funlockfile(inputs[index]);
  }
  fputs("kept", result);
  fputs("last words", stdout);
  exit(3);
}
