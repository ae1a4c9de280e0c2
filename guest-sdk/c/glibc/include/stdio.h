#include_next <stdio.h>

#ifndef _ROVE_STDIO_H
#define _ROVE_STDIO_H
#include <bits/types.h>

__BEGIN_DECLS
#ifdef _ROVE_POSIX_1995
FILE *fdopen(int, const char *);
int fileno(FILE *);
FILE *popen(const char *, const char *);
int pclose(FILE *);
void flockfile(FILE *);
int ftrylockfile(FILE *);
void funlockfile(FILE *);
int getc_unlocked(FILE *);
int getchar_unlocked(void);
int putc_unlocked(int, FILE *);
int putchar_unlocked(int);
#endif

#ifdef _DEFAULT_SOURCE
char *tmpnam_r(char *);
#endif

#ifdef _GNU_SOURCE
int fcloseall(void);
#endif
__END_DECLS
#endif
