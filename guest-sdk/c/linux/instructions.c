/* The functions that are one instruction. Clang inlines them, so these serve calls through a pointer,
 * code built with -fno-builtin, and musl itself. */
#include <errno.h>
#include <math.h>
#include <string.h>

weak void *memcpy(void *to, const void *from, size_t size) { return __builtin_memcpy(to, from, size); }
weak void *memmove(void *to, const void *from, size_t size) { return __builtin_memmove(to, from, size); }
weak void *memset(void *to, int byte, size_t size) { return __builtin_memset(to, byte, size); }

#define INSTRUCTION(name)                                    \
  weak double name(double x) { return __builtin_##name(x); } \
  weak float name##f(float x) { return __builtin_##name##f(x); }

INSTRUCTION(ceil)
INSTRUCTION(fabs)
INSTRUCTION(floor)
INSTRUCTION(trunc)

#define DEFINE_SQRT(type, name)           \
  weak type name(type x) {                \
    if (isless(x, 0)) errno = EDOM;       \
    return __builtin_elementwise_sqrt(x); \
  }

DEFINE_SQRT(double, sqrt)
DEFINE_SQRT(float, sqrtf)
