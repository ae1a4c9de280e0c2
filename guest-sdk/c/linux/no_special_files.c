/* Descriptors of kinds that only the kernel has. The calls link, and fail. */
#include "kernel.h"
#include "refusal.h"

#define ABSENT(name, call, cure) \
  SYSCALL(name) { return REFUSE(call, ENOSYS, "a Rove job has no descriptors of this kind, so use " cure); }

ABSENT(epoll_create1, "epoll_create", "poll")
ABSENT(eventfd2, "eventfd", "a pipe")
ABSENT(inotify_init1, "inotify_init", "stat")
ABSENT(memfd_create, "memfd_create", "tmpfile")
ABSENT(signalfd4, "signalfd", "sigwait")
ABSENT(timerfd_create, "timerfd_create", "the time-out of poll")
