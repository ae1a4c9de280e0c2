/* These link, and find no frames: WebAssembly code cannot look at its call stack. */
#ifndef _EXECINFO_H
#define _EXECINFO_H
#include <sys/cdefs.h>

__BEGIN_DECLS
int backtrace(void **, int);
char **backtrace_symbols(void *const *, int);
void backtrace_symbols_fd(void *const *, int, int);
__END_DECLS
#endif
