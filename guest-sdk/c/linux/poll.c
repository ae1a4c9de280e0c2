/* Waiting for descriptors. */
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/select.h>
#include <time.h>

#include "files.h"

_Static_assert(sizeof(struct pollfd) == sizeof(struct poll_request), "the host relies on this");

enum { FOREVER = -1, BILLION = 1000000000 };
/* How long a signal may wait for a thread that is waiting for a descriptor. */
enum { SLICE_NS = 20000000 };

static long now_ns(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * BILLION + now.tv_nsec;
}

static long poll_until_signal(struct pollfd *requests, size_t count, long timeout_ns) {
  if (!count) {
    long deadline = now_ns() + timeout_ns, result;
    do
      result = __rove_wait(NULL, 0, timeout_ns);
    while (result != -EINTR && (timeout_ns == FOREVER || (timeout_ns = deadline - now_ns()) > 0));
    return result == -EINTR ? result : 0;
  }
  if (!__rove_expects_signals())
    return __rove_host_files_poll((void *)requests, count, timeout_ns);
  for (long start = now_ns();;) {
    long left = timeout_ns == FOREVER ? LONG_MAX : timeout_ns - (now_ns() - start);
    keep_signals();
    long ready = __rove_host_files_poll((void *)requests, count, left < 0 ? 0 : left < SLICE_NS ? left : SLICE_NS);
    if (__rove_wait(NULL, 0, 0) == -EINTR && !ready)
      return -EINTR;
    if (ready || left <= SLICE_NS)
      return ready;
  }
}

long __rove_await_input(int fd) {
  struct pollfd request = {fd, POLLIN};
  if (fd < 0 || !__rove_expects_signals() || __rove_host_files_poll((void *)&request, 1, 0) ||
      __rove_host_files_fcntl(fd, F_GETFL, 0) & (O_NONBLOCK | O_WRONLY))
    return 0;
  while (poll_until_signal(&request, 1, FOREVER) == -EINTR)
    if (!__rove_restarts())
      return -EINTR;
  return 0;
}

SYSCALL(poll, struct pollfd *, requests, nfds_t, count, int, timeout_ms) {
  return poll_until_signal(requests, count, timeout_ms < 0 ? FOREVER : timeout_ms * 1000000L);
}

SYSCALL(ppoll, struct pollfd *, requests, nfds_t, count, struct timespec *, timeout, sigset_t *, mask) {
  if (timeout && (timeout->tv_sec < 0 || timeout->tv_nsec < 0 || timeout->tv_nsec >= BILLION))
    return -EINVAL;
  bool is_endless = !timeout || timeout->tv_sec >= LONG_MAX / 2 / BILLION;
  long timeout_ns = is_endless ? FOREVER : timeout->tv_sec * BILLION + timeout->tv_nsec;
  if (!mask)
    return poll_until_signal(requests, count, timeout_ns);
  /* A signal that the new mask lets through ends the call, though its handler runs as soon as the mask is set. */
  sigset_t earlier, pending;
  sigpending(&pending);
  bool is_due = false;
  for (int signal = 1; signal < _NSIG; signal++)
    is_due |= sigismember(&pending, signal) == 1 && sigismember(mask, signal) == 0;
  pthread_sigmask(SIG_SETMASK, mask, &earlier);
  long result = is_due ? -EINTR : poll_until_signal(requests, count, timeout_ns);
  pthread_sigmask(SIG_SETMASK, &earlier, NULL);
  return result;
}

/* For each of the three sets of `select`: what to ask for, and what makes a descriptor ready. */
static const short ASKED[] = {POLLIN, POLLOUT, POLLPRI}, READY[] = {POLLIN | POLLHUP | POLLERR, POLLOUT | POLLERR, POLLPRI};
enum { SETS = sizeof ASKED / sizeof *ASKED };

/* Leaves the ready descriptors in the sets, and counts them. */
static long report(const struct pollfd *requests, size_t count, fd_set **sets) {
  for (size_t index = 0; index < count; index++)
    if (requests[index].revents & POLLNVAL)
      return -EBADF;
  long ready = 0;
  for (const struct pollfd *request = requests; request < requests + count; request++)
    for (int set = 0; set < SETS; set++)
      if (request->events & ASKED[set]) {
        if (request->revents & READY[set])
          ready++;
        else
          FD_CLR(request->fd, sets[set]);
      }
  return ready;
}

SYSCALL(pselect6, int, limit, fd_set *, readers, fd_set *, writers, fd_set *, urgent, struct timespec *, timeout,
        sigset_t **, mask) {
  if (limit < 0)
    return -EINVAL;
  fd_set *sets[SETS] = {readers, writers, urgent};
  struct pollfd *requests = calloc(limit + 1UL, sizeof *requests);
  if (!requests)
    return -ENOMEM;
  size_t count = 0;
  for (int fd = 0; fd < limit; fd++) {
    requests[count].fd = fd;
    for (int set = 0; set < SETS; set++)
      if (sets[set] && FD_ISSET(fd, sets[set]))
        requests[count].events |= ASKED[set];
    count += requests[count].events != 0;
  }
  long result = call_ppoll(requests, count, timeout, mask ? *mask : NULL);
  if (result >= 0)
    result = report(requests, count, sets);
  free(requests);
  return result;
}
