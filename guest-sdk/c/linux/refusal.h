/* How the C library tells the user of something that a guest cannot do. */
#pragma once
#include <stdatomic.h>

/* Writes a line to the standard error in one piece. It takes no lock, and leaves errno alone. */
__attribute__((format(printf, 1, 2))) void __rove_say(const char *format, ...);

#define SAY_ONCE(...)                          \
  ({                                           \
    static atomic_flag has_said;               \
    if (!atomic_flag_test_and_set(&has_said))  \
      __rove_say(__VA_ARGS__);                 \
  })

/* Says why a call fails, the first time. Its value is the system call's result. */
#define REFUSE(call, error, reason) (SAY_ONCE("%s failed: %s", call, reason), -(error))
