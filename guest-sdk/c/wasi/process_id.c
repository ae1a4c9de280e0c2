#include <__rove_abi_sdk.h>
#include <sys/types.h>

#include "gap.h"

/* Each rank of each job has its own. */
GAP pid_t getpid(void) { return __rove_host_process_id(); }
