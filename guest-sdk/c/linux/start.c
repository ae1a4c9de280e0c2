/* Where a program begins and ends. */
#include <__rove_abi_sdk.h>
#include <__rove_abi_wasi.h>
#include <elf.h>
#include <string.h>
#include <unistd.h>

#include "../malloc/heap.h"
#include "kernel.h"
#include "pthread_impl.h"
#include "start.h"

/* The linker defines these. */
extern char __stack_low, __stack_high;
void __wasm_call_ctors(void);

_Thread_local uintptr_t __rove_thread_pointer;
int __rove_argument_count;
char **__rove_arguments;

static void adopt_main_thread(void) {
  static void *keys[PTHREAD_KEYS_MAX];
  static struct pthread thread;
  thread.self = thread.next = thread.prev = &thread;
  thread.tid = __rove_host_process_id();
  thread.dtv = __builtin_wasm_tls_base();
  thread.tsd = keys;
  thread.locale = &libc.global_locale;
  thread.detach_state = DT_JOINABLE;
  thread.robust_list.head = &thread.robust_list.head;
  thread.stack = &__stack_high;
  thread.stack_size = &__stack_high - &__stack_low;
  __rove_thread_pointer = (uintptr_t)&thread;
}

/* As on Linux, the environment's pointers follow the arguments', and the strings follow both. The
 * program's own malloc is not asked, since no constructor has run yet. */
static void read_arguments_and_environment(void) {
  size_t arguments, argument_bytes, variables, variable_bytes;
  if (__rove_host_args_sizes_get(&arguments, &argument_bytes) ||
      __rove_host_environ_sizes_get(&variables, &variable_bytes))
    __builtin_trap();
  size_t pointers = arguments + 1 + variables + 1;
  char **block = __rove_allocate(pointers * sizeof *block + argument_bytes + variable_bytes, ALIGNMENT, ZEROED);
  if (!block)
    __builtin_trap();
  char *strings = (char *)(block + pointers);
  __rove_argument_count = arguments;
  __rove_arguments = block;
  __environ = block + arguments + 1;
  if (__rove_host_args_get((void **)__rove_arguments, strings) ||
      __rove_host_environ_get((void **)__environ, strings + argument_bytes))
    __builtin_trap();
}

__attribute__((export_name("_start"))) void _start(void) {
  static size_t auxiliary_vector[] = {AT_PAGESZ, PAGESIZE, AT_NULL};
  libc.auxv = auxiliary_vector;
  libc.page_size = PAGESIZE;
  adopt_main_thread();
  read_arguments_and_environment();
  __progname_full = __rove_arguments[0] ?: "";
  char *slash = strrchr(__progname_full, '/');
  __progname = slash ? slash + 1 : __progname_full;
  __wasm_call_ctors();
  exit(__main_void());
}

SYSCALL(exit_group, int, status) { __rove_host_proc_exit(status & 0xff); }
