/* Who and where a guest is: the same on every host, so that a move cannot be seen. */
#define _GNU_SOURCE
#include <__rove_abi_sdk.h>
#include <string.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

#include "gap.h"

#define HOST_NAME "rove"
#define USER_ID 1000

GAP int uname(struct utsname *names) {
  *names = (struct utsname){"WASI", HOST_NAME, "preview1", "1", "wasm32", "(none)"};
  return 0;
}

GAP int gethostname(char *name, size_t size) {
  return strlcpy(name, HOST_NAME, size) < size ? 0 : fail(ENAMETOOLONG);
}

/* Each rank of each job has its own. */
GAP pid_t getpid(void) { return __rove_host_process_id(); }

GAP char *getlogin(void) { return "guest"; }
GAP pid_t getppid(void) { return 1; }
GAP uid_t getuid(void) { return USER_ID; }
GAP uid_t geteuid(void) { return USER_ID; }
GAP gid_t getgid(void) { return USER_ID; }
GAP gid_t getegid(void) { return USER_ID; }

/* Local time is always UTC. */
GAP void tzset(void) {}
