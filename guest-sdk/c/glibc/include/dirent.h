#include_next <dirent.h>

#ifdef _DEFAULT_SOURCE
#include <limits.h>

#define MAXNAMLEN 255
#endif
