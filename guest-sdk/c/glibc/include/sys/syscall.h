/* In WebAssembly an int takes less room among variadic arguments than a long does, so `syscall` could
 * not tell where each one is. The macro widens them all. */
#include_next <sys/syscall.h>

/* The library's own code has another `syscall`. */
#if !defined _ROVE_SYS_SYSCALL_H && !defined __ROVE_SYSTEM_CALLS
#define _ROVE_SYS_SYSCALL_H
#include <unistd.h>

#if defined _GNU_SOURCE || defined _BSD_SOURCE
#define __ROVE_AS_LONGS(n, a, b, c, d, e, f, ...) n, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f)
#define syscall(...) syscall(__ROVE_AS_LONGS(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0))
#endif
#endif
