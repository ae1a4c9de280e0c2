/* A system call by its number. A program that uses this links them all. */
#include <stdarg.h>

#include "syscall.h"

weak long(syscall)(long number, ...) {
#define ENTRY(name) [__NR_##name] = __sys_##name,
  static __rove_system_call *const calls[] = {__ROVE_SYSTEM_CALLS(ENTRY)};
  if (number < 0 || number >= sizeof calls / sizeof *calls || !calls[number])
    return __syscall_ret(-ENOSYS);
  long with[6];
  va_list list;
  va_start(list, number);
  for (int index = 0; index < 6; index++)
    with[index] = va_arg(list, long);
  va_end(list);
  return __syscall_ret(calls[number](with[0], with[1], with[2], with[3], with[4], with[5]));
}
