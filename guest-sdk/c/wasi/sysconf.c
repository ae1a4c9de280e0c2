/* The machine as a guest sees it: the same wherever the job runs. */
#include <__rove_abi_sdk.h>
#include <unistd.h>

long __real_sysconf(int name);

long __wrap_sysconf(int name) {
  const long all_pages = (1ULL << 32) / getpagesize();
  switch (name) {
  case _SC_NPROCESSORS_CONF:
  case _SC_NPROCESSORS_ONLN:
    return __rove_host_cores();
  case _SC_PHYS_PAGES:
    return all_pages;
  case _SC_AVPHYS_PAGES:
    return all_pages - __builtin_wasm_memory_size(0);
  default:
    return __real_sysconf(name);
  }
}
