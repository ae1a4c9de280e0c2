/* The older names of aligned_alloc. */
#include_next <malloc.h>

#ifndef _ROVE_MALLOC_H
#define _ROVE_MALLOC_H
#include <__rove_libc.h>

_ROVE_C void *memalign(size_t, size_t);
_ROVE_C void *valloc(size_t);
#endif
