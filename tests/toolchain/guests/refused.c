/* Makes each impossible call twice. With an argument, a timer's handler leaves a computation by longjmp. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <execinfo.h>
#include <fcntl.h>
#include <netdb.h>
#include <setjmp.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/shm.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#include "expect.h"

static sigjmp_buf time_is_up;

static void give_up(int number) { siglongjmp(time_is_up, 1); }

static void compute_until_interrupted(void) {
  signal(SIGVTALRM, give_up);
  if (sigsetjmp(time_is_up, 1))
    return;
  setitimer(ITIMER_VIRTUAL, &(struct itimerval){.it_value = {0, 50000}}, NULL);
  for (volatile int turn = 0;; turn ^= 1) {}
}

int main(int count, char **words) {
  if (count > 1)
    compute_until_interrupted();
  setenv("TZ", "Europe/Berlin", 1);
  for (int round = 0; round < 2; round++) {
    pid_t child;
    void *frames[4];
    struct addrinfo *addresses;
    ucontext_t context;
    EXPECT(fork() == -1 && errno == ENOSYS && wait(NULL) == -1 && errno == ECHILD);
    EXPECT(execlp("sort", "sort", NULL) == -1 && errno == ENOSYS);
    EXPECT(posix_spawnp(&child, "sort", NULL, NULL, words, environ) == ENOSYS);
    EXPECT(!popen("gzip -d", "r") && errno == ENOSYS);
    EXPECT(socket(AF_UNIX, SOCK_STREAM, 0) == -1 && errno == EAFNOSUPPORT);
    EXPECT(getaddrinfo(NULL, "7", NULL, &addresses) == EAI_FAIL);
    EXPECT(!dlopen("plugin.so", RTLD_NOW) && strstr(dlerror(), "plugin.so"));
    EXPECT(shm_open("/table", O_RDWR | O_CREAT, 0600) == -1 && shmget(IPC_PRIVATE, 1, 0600) == -1 && errno == ENOSYS);
    EXPECT(getcontext(&context) == -1 && errno == ENOSYS && backtrace(frames, 4) == 0);
    EXPECT(setrlimit(RLIMIT_STACK, &(struct rlimit){RLIM_INFINITY, RLIM_INFINITY}) == -1 && errno == EPERM);
    EXPECT(localtime(&(time_t){0})->tm_hour == 0);
  }
}
