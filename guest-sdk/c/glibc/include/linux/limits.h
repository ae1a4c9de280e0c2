/* Programs take PATH_MAX from here. */
#include <limits.h>

#ifndef PATH_MAX
#define PATH_MAX 4096
#define NAME_MAX 255
#endif
