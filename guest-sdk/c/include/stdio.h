/* Temporary files and commands. */
#ifndef _ROVE_STDIO_H
#define _ROVE_STDIO_H
#include <__rove_libc.h>

/* The C library declares it as deprecated, because it has none. */
#define tmpfile __wasi_tmpfile
#include_next <stdio.h>
#undef tmpfile
_ROVE_C FILE *tmpfile(void);

#ifdef _ROVE_POSIX
_ROVE_C FILE *popen(const char *, const char *);
_ROVE_C int pclose(FILE *);
#endif
#endif
