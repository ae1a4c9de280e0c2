#include "start.h"

int __main_void(void) { return __main_argc_argv(__rove_argument_count, __rove_arguments); }
