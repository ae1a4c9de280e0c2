/* What sysconf says of the processor. A job may move, so it is told of the same typical caches everywhere. */
#include <__rove_abi_sdk.h>
#include <unistd.h>

long musl_sysconf(int name) __asm__("sysconf");

weak long sysconf(int name) {
  /* The size, the ways and the line of each cache. There is no fourth level. */
  static const int caches[] = {32 << 10, 8, 64, 32 << 10, 8, 64, 1 << 20, 16, 64, 32 << 20, 16, 64, 0, 0, 0};
  if (name >= _SC_LEVEL1_ICACHE_SIZE && name <= _SC_LEVEL4_CACHE_LINESIZE)
    return caches[name - _SC_LEVEL1_ICACHE_SIZE];
  return name == _SC_NPROCESSORS_CONF || name == _SC_NPROCESSORS_ONLN ? __rove_host_cores() : musl_sysconf(name);
}
