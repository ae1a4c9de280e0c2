#include_next <sys/param.h>
#include <signal.h>
#include <sys/types.h>

#define HZ 100
