#include_next <sys/types.h>

#ifndef _ROVE_SYS_TYPES_H
#define _ROVE_SYS_TYPES_H
#include <bits/types.h>

#ifdef _DEFAULT_SOURCE
typedef int daddr_t;
#define loff_t off_t
#endif
#endif
