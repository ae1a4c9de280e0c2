/* Stacks as large as Linux's, and pthread_exit from a worker and from main. */
#include <omp.h>
#include <pthread.h>
#include <string.h>
#include <unistd.h>

#include "expect.h"

static void say(void *text) { puts(text); }

static void leave(void) {
  pthread_cleanup_push(say, "inner cleanup");
  pthread_exit("result");
  pthread_cleanup_pop(0);
}

static void *use_stack_and_leave(void *unused) {
  volatile char large[7 << 20];
  large[0] = large[sizeof large - 1] = 1;
  pthread_cleanup_push(say, "outer cleanup");
  leave();
  pthread_cleanup_pop(0);
  return "went on";
}

static void *outlive_main(void *unused) {
  usleep(20000);
  say("last thread");
  return NULL;
}

int main(void) {
  pthread_t thread;
  void *result;
  EXPECT(!pthread_create(&thread, NULL, use_stack_and_leave, NULL) && !pthread_join(thread, &result));
  say(result);

  /* OpenMP's idle workers must not keep the program alive. */
#pragma omp parallel num_threads(2)
  EXPECT(omp_get_num_threads() == 2);
  EXPECT(!pthread_create(&thread, NULL, outlive_main, NULL));
  pthread_exit(NULL);
}
