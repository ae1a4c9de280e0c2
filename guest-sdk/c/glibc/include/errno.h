#include_next <errno.h>

#if defined(_GNU_SOURCE) && !defined(__error_t_defined)
#define __error_t_defined 1
typedef int error_t;
#endif
