#include <unistd.h>

#include "start.h"

int __main_argc_argv(int count, char **arguments) { return __main_with_environment(count, arguments, __environ); }
