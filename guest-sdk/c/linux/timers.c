/* Interval timers and POSIX timers. One thread, which the first armed timer starts, waits for all of them. */
#include <stdlib.h>
#include <sys/time.h>
#include <unistd.h>

#include "clocks.h"
#include "process_limits.h"
#include "refusal.h"
#include "signal_state.h"

/* The three timers of setitimer come before those of timer_create. */
enum { INTERVAL_TIMERS = 3 };

struct timer {
  bool exists;
  clockid_t clock;
  int notify;
  struct pending signal;
  void (*function)(union sigval);
  pthread_attr_t attributes;
  /* On `pace_of` the timer. It is 0 if the timer is not armed. */
  long deadline;
  long interval;
  _Atomic int overruns;
};

struct notification {
  void (*function)(union sigval);
  union sigval value;
};

static _Atomic int lock, changes;
static struct timer timers[INTERVAL_TIMERS + TIMERS];

static clockid_t pace_of(const struct timer *timer) {
  return __rove_counts_processor_time(timer->clock) ? CLOCK_PROCESS_CPUTIME_ID : CLOCK_MONOTONIC;
}

static void *run_notification(void *boxed) {
  struct notification notification = *(struct notification *)boxed;
  free(boxed);
  notification.function(notification.value);
  return NULL;
}

static void notify_on_new_thread(const struct timer *timer) {
  pthread_t thread;
  struct notification *boxed = malloc(sizeof *boxed);
  if (boxed)
    *boxed = (struct notification){timer->function, timer->signal.value};
  if (!boxed || pthread_create(&thread, &timer->attributes, run_notification, boxed)) {
    free(boxed);
    SAY_ONCE("a timer's function was not called, because no thread could be created for it");
  }
}

/* Returns how long the timer can be left alone. */
static long tend(struct timer *timer) {
  long now = __rove_read_clock(pace_of(timer));
  if (now >= timer->deadline) {
    long missed = timer->interval ? (now - timer->deadline) / timer->interval : 0;
    timer->deadline = timer->interval ? later(timer->deadline + missed * timer->interval, timer->interval) : 0;
    timer->signal.overruns = missed < DELAYTIMER_MAX ? missed : DELAYTIMER_MAX;
    if (timer->notify == SIGEV_THREAD)
      timer->overruns = timer->signal.overruns, notify_on_new_thread(timer);
    else if (timer->notify != SIGEV_NONE)
      __rove_send(timer->signal);
  }
  return timer->deadline ? __rove_shortest_wait(timer->clock, timer->deadline - now) : NEVER;
}

/* It sends with the lock held, so that no signal follows the call that has disarmed its timer. */
static void *keep_time(void *unused) {
  for (;;) {
    acquire(&lock);
    long seen = changes, shortest = NEVER;
    for (struct timer *timer = timers; timer < timers + INTERVAL_TIMERS + TIMERS; timer++) {
      long wait = timer->deadline ? tend(timer) : NEVER;
      shortest = wait < shortest ? wait : shortest;
    }
    release(&lock);
    wait_while(&changes, seen, shortest == NEVER ? -1 : shortest);
  }
}

static bool start_keeping_time(void) {
  static _Atomic bool has_started;
  if (atomic_exchange(&has_started, true) || !__rove_start_helper(keep_time))
    return true;
  __rove_say("a timer was not set, because no thread could be created for it: use fewer threads, or raise --memory");
  return has_started = false;
}

static struct itimerspec read_timer(const struct timer *timer) {
  long left = timer->deadline ? timer->deadline - __rove_read_clock(pace_of(timer)) : 0;
  /* Zero would say that it is not armed. */
  return (struct itimerspec){from_ns(timer->interval), from_ns(timer->deadline && left < 1000 ? 1000 : left)};
}

static long set_timer(struct timer *timer, int flags, struct itimerspec setting, struct itimerspec *old) {
  if (!is_duration(&setting.it_value) || !is_duration(&setting.it_interval))
    return -EINVAL;
  long value = to_ns(&setting.it_value);
  if (value && !start_keeping_time())
    return -EAGAIN;
  acquire(&lock);
  if (old)
    *old = read_timer(timer);
  long left = value - (flags & TIMER_ABSTIME ? __rove_read_clock(timer->clock) : 0);
  timer->deadline = value ? later(__rove_read_clock(pace_of(timer)) + 1, left > 0 ? left : 0) : 0;
  timer->interval = value ? to_ns(&setting.it_interval) : 0;
  changes++;
  release(&lock);
  wake_all(&changes);
  return 0;
}

static struct timer *interval_timer(int which) {
  static const int signals[] = {[ITIMER_REAL] = SIGALRM, [ITIMER_VIRTUAL] = SIGVTALRM, [ITIMER_PROF] = SIGPROF};
  if (which < 0 || which >= INTERVAL_TIMERS)
    return NULL;
  acquire(&lock);
  timers[which].clock = which == ITIMER_REAL ? CLOCK_MONOTONIC : CLOCK_PROCESS_CPUTIME_ID;
  timers[which].notify = SIGEV_SIGNAL;
  timers[which].signal = (struct pending){signals[which], SI_KERNEL};
  release(&lock);
  return &timers[which];
}

static void store_in_microseconds(struct itimerval *place, struct itimerspec setting) {
  TIMESPEC_TO_TIMEVAL(&place->it_interval, &setting.it_interval);
  TIMESPEC_TO_TIMEVAL(&place->it_value, &setting.it_value);
}

SYSCALL(setitimer, int, which, const struct itimerval *, setting, struct itimerval *, old) {
  struct timer *timer = interval_timer(which);
  struct itimerspec exact = {0}, before;
  if (setting) {
    TIMEVAL_TO_TIMESPEC(&setting->it_interval, &exact.it_interval);
    TIMEVAL_TO_TIMESPEC(&setting->it_value, &exact.it_value);
  }
  long result = timer ? set_timer(timer, 0, exact, &before) : -EINVAL;
  if (!result && old)
    store_in_microseconds(old, before);
  return result;
}

static struct itimerspec lock_and_read(const struct timer *timer) {
  acquire(&lock);
  struct itimerspec setting = read_timer(timer);
  release(&lock);
  return setting;
}

SYSCALL(getitimer, int, which, struct itimerval *, setting) {
  struct timer *timer = interval_timer(which);
  if (timer)
    store_in_microseconds(setting, lock_and_read(timer));
  return timer ? 0 : -EINVAL;
}

/* Linux rounds what was left to the nearest second, though never to none. musl rounds it up. */
weak unsigned alarm(unsigned seconds) {
  struct itimerval old = {0};
  call_setitimer(ITIMER_REAL, &(struct itimerval){.it_value = {seconds}}, &old);
  return old.it_value.tv_sec + (old.it_value.tv_usec >= (old.it_value.tv_sec ? 500000 : 1));
}

static struct timer *timer_with(int id) {
  return id >= 0 && id < TIMERS && timers[INTERVAL_TIMERS + id].exists ? &timers[INTERVAL_TIMERS + id] : NULL;
}

static bool is_event(const struct sigevent *event) {
  int notify = event->sigev_notify;
  bool has_signal = event->sigev_signo > 0 && event->sigev_signo < _NSIG;
  return notify == SIGEV_NONE || notify == SIGEV_THREAD ||
         ((notify == SIGEV_SIGNAL || notify == SIGEV_THREAD_ID) && has_signal);
}

static void create(int id, clockid_t clock, const struct sigevent *event) {
  struct timer *timer = &timers[INTERVAL_TIMERS + id];
  *timer = (struct timer){true, clock, event->sigev_notify};
  int tid = timer->notify == SIGEV_THREAD_ID ? event->sigev_notify_thread_id : 0;
  timer->signal = (struct pending){event->sigev_signo, SI_TIMER, tid, id, 0, event->sigev_value, &timer->overruns};
  if (timer->notify == SIGEV_THREAD) {
    timer->function = event->sigev_notify_function;
    if (event->sigev_notify_attributes)
      timer->attributes = *event->sigev_notify_attributes;
    else
      pthread_attr_init(&timer->attributes);
    pthread_attr_setdetachstate(&timer->attributes, PTHREAD_CREATE_DETACHED);
  }
}

/* As with glibc, each expiry of a SIGEV_THREAD timer has a new thread. */
weak int timer_create(clockid_t clock, struct sigevent *restrict event, timer_t *restrict result) {
  if (__rove_read_clock(clock) < 0 || (event && !is_event(event)))
    return __syscall_ret(-EINVAL);
  if (clock == CLOCK_THREAD_CPUTIME_ID || is_clock_of_thread(clock))
    return __syscall_ret(
        REFUSE("timer_create", ENOTSUP, "a timer can count the time of the process, but not of one thread"));
  acquire(&lock);
  long id = 0;
  while (timer_with(id))
    id++;
  if (id < TIMERS)
    create(id, clock, event ? event : &(struct sigevent){{id}, SIGALRM, SIGEV_SIGNAL});
  release(&lock);
  *result = (timer_t)id;
  return __syscall_ret(id < TIMERS ? 0 : -EAGAIN);
}

SYSCALL(timer_settime, int, id, int, flags, const struct itimerspec *, setting, struct itimerspec *, old) {
  return timer_with(id) && setting ? set_timer(timer_with(id), flags, *setting, old) : -EINVAL;
}

SYSCALL(timer_gettime, int, id, struct itimerspec *, setting) {
  if (timer_with(id))
    *setting = lock_and_read(timer_with(id));
  return timer_with(id) ? 0 : -EINVAL;
}

SYSCALL(timer_getoverrun, int, id) { return timer_with(id) ? timer_with(id)->overruns : -EINVAL; }

/* musl's returns the error number. */
weak int timer_delete(timer_t id) {
  acquire(&lock);
  struct timer *timer = timer_with((long)id);
  if (timer) {
    __rove_recall(&timer->overruns);
    *timer = (struct timer){0};
  }
  release(&lock);
  return __syscall_ret(timer ? 0 : -EINVAL);
}
