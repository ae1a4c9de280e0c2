/* abort ends in a trap, for which the host prints a backtrace. */
#include <stdlib.h>

#include "signal_state.h"

#pragma weak __rove_handle_abort

weak _Noreturn void abort(void) {
  if (__rove_handle_abort)
    __rove_handle_abort();
  __builtin_trap();
}
