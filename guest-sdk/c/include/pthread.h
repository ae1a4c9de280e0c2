/* Leaving a thread early. */
#include_next <pthread.h>

#ifndef _ROVE_PTHREAD_H
#define _ROVE_PTHREAD_H
#include <__rove_libc.h>

_ROVE_C __attribute__((__noreturn__)) void pthread_exit(void *);
_ROVE_C __attribute__((__warning__("a guest cannot cancel a thread: the call returns ENOTSUP"))) int
pthread_cancel(pthread_t);
#endif
