/* Tells the host where each new thread's stack is, which wasi-libc does not. */
#define _GNU_SOURCE
#include <__rove_abi_sdk.h>
#include <errno.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>

#include "thread.h"

#pragma weak __rove_run_exitable
#pragma weak __rove_run_guarded

/* The C library's own; its pthread_create is a weak alias, which ours replaces. */
int __pthread_create(pthread_t *, const pthread_attr_t *, thread_routine, void *);

struct start {
  thread_routine routine;
  void *argument;
  bool counted;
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

/* The threads that pthread_exit on the main thread waits for. */
static _Atomic int running_threads;

static void count_ended_thread(void) {
  if (--running_threads == 0)
    __builtin_wasm_memory_atomic_notify((int *)&running_threads, 1);
}

void __rove_wait_for_threads(void) {
  for (int count; (count = running_threads);)
    __builtin_wasm_memory_atomic_wait32((int *)&running_threads, count, -1);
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

static void *run(void *boxed) {
  struct start start = *(struct start *)boxed;
  free(boxed);
  if (__rove_run_exitable)
    return __rove_run_exitable(start.routine, start.argument);
  return start.routine(start.argument);
}

static void *begin_thread(void *boxed) {
  declare_stack();
  bool counted = ((struct start *)boxed)->counted;
  void *result = __rove_run_guarded ? __rove_run_guarded(run, boxed) : run(boxed);
  __rove_stop_keeping_blocks();
  if (counted)
    count_ended_thread();
  return result;
}

static int create(pthread_t *thread, const pthread_attr_t *attributes, struct start start) {
  struct start *boxed = malloc(sizeof *boxed);
  if (!boxed)
    return EAGAIN;
  *boxed = start;
  int error = __pthread_create(thread, attributes, begin_thread, boxed);
  if (error)
    free(boxed);
  return error;
}

int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, thread_routine routine,
                   void *argument) {
  running_threads++;
  int error = create(thread, attributes, (struct start){routine, argument, true});
  if (error)
    count_ended_thread();
  return error;
}

int __rove_create_worker(pthread_t *thread, const pthread_attr_t *attributes, thread_routine routine,
                         void *argument) {
  return create(thread, attributes, (struct start){routine, argument, false});
}
