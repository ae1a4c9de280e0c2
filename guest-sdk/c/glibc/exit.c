/* exit, and on_exit, whose functions are told the status. */
#include <stdlib.h>

#include "libc.h"
#include "stdio_impl.h"

int __cxa_atexit(void (*function)(void *), void *argument, void *library);

static int exit_status;

weak _Noreturn void exit(int status) {
  exit_status = status;
  __funcs_on_exit();
  __stdio_exit();
  _Exit(status);
}

struct call {
  void (*function)(int, void *);
  void *argument;
};

static void make_call(void *boxed) { ((struct call *)boxed)->function(exit_status, ((struct call *)boxed)->argument); }

weak int on_exit(void (*function)(int, void *), void *argument) {
  struct call *call = malloc(sizeof *call);
  if (!call)
    return -1;
  *call = (struct call){function, argument};
  return __cxa_atexit(make_call, call, NULL);
}
