#include_next <fcntl.h>

#ifdef _DEFAULT_SOURCE
#include <sys/file.h>
#include <sys/stat.h>

#define O_FSYNC O_SYNC
#endif
