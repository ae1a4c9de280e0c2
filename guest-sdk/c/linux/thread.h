/* The layers around a new thread's start routine. Each is linked only if the program needs it. */
#pragma once
#include <pthread.h>

typedef void *(*thread_routine)(void *);

/* pthread_create for a thread of the runtime's, which never ends and does not keep the program alive. */
int __rove_create_worker(pthread_t *, const pthread_attr_t *, thread_routine, void *);

/* pthread_exit on the main thread: the program exits once its other threads have ended. */
_Noreturn void __rove_end_main_thread(void *result);

/* Calls the routine so that pthread_exit can leave it. */
void *__rove_run_exitable(thread_routine routine, void *argument);

/* Calls the routine so that an uncaught C++ exception is reported. */
void *__rove_run_guarded(thread_routine routine, void *argument);
