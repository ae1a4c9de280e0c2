#include_next <sys/file.h>

#ifndef _FCNTL_H
#include <fcntl.h>
#endif
