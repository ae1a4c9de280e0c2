/* Programs take the numbers of system calls from here. */
#include <sys/syscall.h>
