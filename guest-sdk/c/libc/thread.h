/* The layers around a new thread's start routine. Each is linked only if the program needs it. */
#pragma once

typedef void *(*thread_routine)(void *);

/* Calls the routine so that pthread_exit can leave it. */
void *__rove_run_exitable(thread_routine routine, void *argument);

/* Calls the routine so that an uncaught C++ exception is reported. */
void *__rove_run_guarded(thread_routine routine, void *argument);
