/* Replaces the C library's placeholder, which is one byte. Nothing in that library looks into a set. */
#ifndef _ROVE_TYPEDEF_SIGSET_T_H
#define _ROVE_TYPEDEF_SIGSET_T_H
__extension__ typedef unsigned long long sigset_t;
#endif
