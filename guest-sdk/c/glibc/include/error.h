#ifndef _ERROR_H
#define _ERROR_H 1
#include <features.h>

__BEGIN_DECLS
extern void (*error_print_progname)(void);
extern unsigned error_message_count;
extern int error_one_per_line;

__attribute__((__format__(__printf__, 3, 4))) void error(int, int, const char *, ...);
__attribute__((__format__(__printf__, 5, 6))) void error_at_line(int, int, const char *, unsigned, const char *, ...);
__END_DECLS
#endif
