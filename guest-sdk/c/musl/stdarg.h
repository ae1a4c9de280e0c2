/* A call without variadic arguments passes a null list of them. Code such as musl's `fcntl` reads an
 * optional argument whether or not it is there, which is harmless on Linux, and must not trap here.
 * Programs get this header too. */
#include_next <stdarg.h>

#define __ROVE_READABLE(list) (void)((list) = (list) ? (list) : (__builtin_va_list) "")
#define __builtin_va_start(list, last) (__builtin_va_start(list, last), __ROVE_READABLE(list))
#define __builtin_c23_va_start(list, ...) (__builtin_c23_va_start(list, ##__VA_ARGS__), __ROVE_READABLE(list))
