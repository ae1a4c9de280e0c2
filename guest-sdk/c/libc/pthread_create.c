/* Tells the host where each new thread's stack is, which wasi-libc does not. */
#define _GNU_SOURCE
#include <errno.h>
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>

#include "thread.h"

#pragma weak __rove_run_exitable
#pragma weak __rove_run_guarded

__attribute__((import_module("rove_v1"), import_name("stack_bounds")))
void __rove_stack_bounds(uintptr_t low, uintptr_t high);

/* The C library's own; its pthread_create is a weak alias, which ours replaces. */
int __pthread_create(pthread_t *, const pthread_attr_t *, thread_routine, void *);

struct start {
  thread_routine routine;
  void *argument;
};

static void declare_stack(void) {
  pthread_attr_t attributes;
  void *low;
  size_t size;
  if (pthread_getattr_np(pthread_self(), &attributes) || pthread_attr_getstack(&attributes, &low, &size))
    abort();
  /* The library aligns the top down without shrinking the size, so `low` may be 15 bytes too low. */
  __rove_stack_bounds((uintptr_t)low + 15, (uintptr_t)low + size);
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
  return __rove_run_guarded ? __rove_run_guarded(run, boxed) : run(boxed);
}

int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, thread_routine routine,
                   void *argument) {
  struct start *start = malloc(sizeof *start);
  if (!start)
    return EAGAIN;
  *start = (struct start){routine, argument};
  int error = __pthread_create(thread, attributes, begin_thread, start);
  if (error)
    free(start);
  return error;
}
