/* The layers around a new thread's start routine. Each is linked only if the program needs it. */
#pragma once
#include <pthread.h>

typedef void *(*thread_routine)(void *);

/* pthread_create for a thread of the runtime's, which never ends and does not keep the program alive. */
int __rove_create_worker(pthread_t *, const pthread_attr_t *, thread_routine, void *);

/* For pthread_exit on the main thread: returns when every thread of the program has ended. */
void __rove_wait_for_threads(void);

/* Calls the routine so that pthread_exit can leave it. */
void *__rove_run_exitable(thread_routine routine, void *argument);

/* Calls the routine so that an uncaught C++ exception is reported. */
void *__rove_run_guarded(thread_routine routine, void *argument);

/* For a thread that ends: leaves the blocks that it has kept to the others. */
void __rove_stop_keeping_blocks(void);
