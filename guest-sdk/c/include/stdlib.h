/* Temporary files. */
#include_next <stdlib.h>

#ifndef _ROVE_STDLIB_H
#define _ROVE_STDLIB_H
#include <__rove_libc.h>

#ifdef _ROVE_POSIX
_ROVE_C int mkstemp(char *);
_ROVE_C char *mkdtemp(char *);
_ROVE_C void *valloc(size_t);
#endif
#endif
