/* Calls that would load code, or look at the call stack or switch it. They link, and fail. */
#include <dlfcn.h>
#include <errno.h>
#include <execinfo.h>
#include <stdlib.h>
#include <ucontext.h>

#include "dynlink.h"
#include "refusal.h"
#include "syscall.h"

#define ONE_MODULE "a Rove job is one module, and cannot load libraries: link them statically"
#define HIDDEN_STACK "WebAssembly code cannot look at its call stack, or switch it"

weak void *dlopen(const char *path, int flags) {
  SAY_ONCE("dlopen failed: " ONE_MODULE);
  __dl_seterr("%s: " ONE_MODULE, path ? path : "the program");
  return NULL;
}

weak int getcontext(ucontext_t *context) { return __syscall_ret(REFUSE("getcontext", ENOSYS, HIDDEN_STACK)); }
weak int setcontext(const ucontext_t *context) { return __syscall_ret(REFUSE("setcontext", ENOSYS, HIDDEN_STACK)); }

weak int swapcontext(ucontext_t *from, const ucontext_t *to) {
  return __syscall_ret(REFUSE("swapcontext", ENOSYS, HIDDEN_STACK));
}

weak void makecontext(ucontext_t *context, void (*function)(), int count, ...) {
  __syscall_ret(REFUSE("makecontext", ENOSYS, HIDDEN_STACK));
}

weak int backtrace(void **frames, int most) {
  SAY_ONCE("backtrace found no frames: " HIDDEN_STACK ". Rove prints a backtrace after abort()");
  return 0;
}

/* No frames can have been found, so the list is empty. The caller frees it. */
weak char **backtrace_symbols(void *const *frames, int count) { return calloc(count + 1, sizeof(char *)); }

weak void backtrace_symbols_fd(void *const *frames, int count, int descriptor) {}
