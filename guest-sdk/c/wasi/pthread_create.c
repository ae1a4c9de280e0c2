/* Tells the host where each new thread's stack is, which wasi-libc does not. */
#define _GNU_SOURCE
#include <__rove_abi_sdk.h>
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>

#include "thread.h"

typedef void *(*thread_routine)(void *);

/* The C library's own; its pthread_create is a weak alias, which ours replaces. */
int __pthread_create(pthread_t *, const pthread_attr_t *, thread_routine, void *);

struct start {
  thread_routine routine;
  void *argument;
};

/* wasi-libc gives the main thread the id that, in a lock, also stands for any thread in getc or putc,
 * and for a dead owner. So it would walk into a stream that is in use, and others could not wait for
 * its recursive mutexes. The id is among the first words of the library's private record. */
__attribute__((constructor(101))) static void rename_main_thread(void) {
  enum { AMBIGUOUS_ID = 0x3fffffff, FIRST_WORDS = 12 };
  int *record = (int *)pthread_self();
  for (int *word = record; word < record + FIRST_WORDS; word++)
    if (*word == AMBIGUOUS_ID)
      *word = AMBIGUOUS_ID - 1;
}

static void declare_stack(void) {
  pthread_attr_t attributes;
  void *low;
  size_t size;
  if (pthread_getattr_np(pthread_self(), &attributes) || pthread_attr_getstack(&attributes, &low, &size))
    abort();
  /* The library aligns the top down without shrinking the size, so `low` may be 15 bytes too low. */
  __rove_host_stack_bounds((char *)low + 15, (char *)low + size);
}

static void *begin_thread(void *boxed) {
  declare_stack();
  struct start start = *(struct start *)boxed;
  free(boxed);
  void *result = start.routine(start.argument);
  __rove_stop_keeping_blocks();
  return result;
}

int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, thread_routine routine,
                   void *argument) {
  struct start *boxed = malloc(sizeof *boxed);
  if (!boxed)
    return EAGAIN;
  *boxed = (struct start){routine, argument};
  int error = __pthread_create(thread, attributes, begin_thread, boxed);
  if (error)
    free(boxed);
  return error;
}
