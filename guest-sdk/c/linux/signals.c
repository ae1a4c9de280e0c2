/* The actions of signals, the pending ones, and how those reach a thread. signal_state.h has the protocol. */
#include <__rove_abi_wasi.h>
#include <string.h>
#include <ucontext.h>
#include <unistd.h>

#include "clocks.h"
#include "ksigaction.h"
#include "process_limits.h"
#include "refusal.h"
#include "signal_state.h"
#include "thread.h"

#define IGNORED_BY_DEFAULT (ONLY(SIGCHLD) | ONLY(SIGCONT) | ONLY(SIGURG) | ONLY(SIGWINCH))
#define STOPPING (ONLY(SIGSTOP) | ONLY(SIGTSTP) | ONLY(SIGTTIN) | ONLY(SIGTTOU))

/* Below this, a signal that is already pending is not queued again. */
enum { FIRST_REALTIME_SIGNAL = 32 };

/* It guards the actions and the queue. Whoever also needs the ring of threads locks that first. */
static _Atomic int lock;
static struct k_sigaction actions[_NSIG];
/* The oldest comes first. */
static struct pending queue[PENDING_SIGNALS];
/* These count up, and are waited on by sigtimedwait and by the stand-in. */
static _Atomic int arrivals, calls_for_stand_in;

static bool is_signal(int number) { return number > 0 && number < _NSIG; }

static bool is_ignored(int number) {
  return actions[number].handler == SIG_IGN ||
         (actions[number].handler == SIG_DFL && ONLY(number) & IGNORED_BY_DEFAULT);
}

static void act_by_default(int number) {
  if (ONLY(number) & STOPPING) {
    SAY_ONCE("a signal to stop was ignored: nothing could make the program go on");
    return;
  }
  if (number == SIGABRT)
    __builtin_trap();
  /* A shell says nothing about these two either. */
  if (number != SIGPIPE && number != SIGINT)
    __rove_say("the program was ended by signal %d (%s)", number, strsignal(number));
  __rove_host_proc_exit(128 + number);
}

static struct pending remove_at(struct pending *place) {
  struct pending signal = *place;
  memmove(place, place + 1, (queue + __rove_pending_count - place - 1) * sizeof *place);
  __rove_pending_count--;
  if (signal.taken_overruns)
    *signal.taken_overruns = signal.overruns;
  return signal;
}

/* As on Linux, the thread's own signals come before the process's, and low numbers before high ones. */
static struct pending *first_of(signal_set wanted) {
  int tid = __pthread_self()->tid;
  struct pending *first = NULL;
  for (struct pending *it = queue; it < queue + __rove_pending_count; it++)
    if (wanted & ONLY(it->number) && (!it->tid || it->tid == tid))
      if (!first || it->tid > first->tid || (it->tid == first->tid && it->number < first->number))
        first = it;
  return first;
}

static siginfo_t describe(struct pending signal) {
  siginfo_t info = {.si_signo = signal.number, .si_code = signal.code};
  if (signal.code == SI_TIMER)
    info.si_timerid = signal.timer, info.si_overrun = signal.overruns;
  else if (signal.code != SI_KERNEL)
    info.si_pid = getpid(), info.si_uid = getuid();
  info.si_value = signal.value;
  return info;
}

/* Acts on a signal for a thread whose mask is `mask`, and gives up the lock. Returns whether it ran a handler. */
static bool act(struct pending signal, signal_set mask) {
  struct signal_state *self = OWN_STATE;
  struct k_sigaction action = actions[signal.number];
  bool does_nothing = is_ignored(signal.number);
  if (!does_nothing && action.flags & SA_RESETHAND)
    actions[signal.number].handler = SIG_DFL;
  release(&lock);
  if (!does_nothing && action.handler == SIG_DFL)
    act_by_default(signal.number);
  if (does_nothing || action.handler == SIG_DFL)
    return false;

  signal_set blocked;
  memcpy(&blocked, action.mask, sizeof blocked);
  self->mask = (mask | blocked | (action.flags & SA_NODEFER ? 0 : ONLY(signal.number))) & ~UNSTOPPABLE;
  /* The handler may leave by longjmp, after which the thread is in no call of ours. */
  self->awaited = 0;
  if (self->mask_before_suspension)
    mask = *self->mask_before_suspension;
  self->mask_before_suspension = NULL;
  self->has_news = true;
  __rove_stop_listening();
  if (action.flags & SA_SIGINFO) {
    siginfo_t info = describe(signal);
    ucontext_t context = {.uc_sigmask.__bits = {mask}};
    ((void (*)(int, siginfo_t *, void *))action.handler)(signal.number, &info, &context);
  } else {
    action.handler(signal.number);
  }
  self->is_listening = true;
  self->mask = mask;
  self->restarts = action.flags & SA_RESTART;
  return true;
}

bool __rove_deliver(void) {
  struct signal_state *self = OWN_STATE;
  bool has_handled = false;
  while (__rove_pending_count) {
    acquire(&lock);
    struct pending *next = self->is_borrowed ? NULL : first_of(~(self->mask | self->awaited));
    if (!next) {
      release(&lock);
      break;
    }
    has_handled |= act(remove_at(next), self->mask);
  }
  return has_handled;
}

static pthread_t thread_with(int tid) {
  pthread_t self = __pthread_self(), thread = self;
  while (thread->tid != tid)
    if ((thread = thread->next) == self)
      return NULL;
  return thread;
}

static bool accepts(pthread_t thread, int number, int pid) {
  struct signal_state *state = state_of(thread);
  return (state->has_mask || thread->tid == pid) && (~state->mask | state->awaited) & ONLY(number);
}

/* As on Linux, the main thread comes first. After it, one that can run the handler itself is best. */
static struct signal_state *receiver_of(const struct pending *signal) {
  int pid = getpid();
  pthread_t self = __pthread_self(), thread = thread_with(signal->tid ? signal->tid : pid);
  if (thread && accepts(thread, signal->number, pid))
    return state_of(thread);
  if (signal->tid)
    return NULL;
  struct signal_state *best = NULL;
  thread = self;
  do
    if (accepts(thread, signal->number, pid) && (!best || !best->is_listening))
      best = state_of(thread);
  while ((thread = thread->next) != self);
  return best;
}

/* Alerts the receiver of each pending signal, with both locks held. Returns the signal that the stand-in should take
 * next, if any, and sets `deaf` to its receiver. */
static struct pending *alert_receivers(struct signal_state **deaf) {
  struct pending *unheard = NULL;
  for (struct pending *signal = queue; signal < queue + __rove_pending_count; signal++) {
    struct signal_state *receiver = receiver_of(signal);
    if (!receiver && signal->tid && !thread_with(signal->tid))
      remove_at(signal--);
    if (!receiver || receiver->awaited & ONLY(signal->number))
      continue;
    if (is_ignored(signal->number) || actions[signal->number].handler == SIG_DFL) {
      int number = remove_at(signal--).number;
      if (!is_ignored(number))
        act_by_default(number);
      continue;
    }
    __rove_alert(receiver);
    if (!receiver->is_listening && (!unheard || signal->number < unheard->number))
      unheard = signal, *deaf = receiver;
  }
  return unheard;
}

static void *stand_in(void *unused) {
  for (;;) {
    int calls = calls_for_stand_in;
    struct signal_state *deaf;
    __tl_lock();
    acquire(&lock);
    struct pending *signal = alert_receivers(&deaf);
    if (!signal) {
      release(&lock);
      __tl_unlock();
      wait_while(&calls_for_stand_in, calls, -1);
      continue;
    }
    /* A thread blocks all signals before it ends, so it outlives the loan. */
    deaf->is_borrowed = true;
    __tl_unlock();
    act(remove_at(signal), deaf->mask);
    /* The handler may have raised a signal that it blocked. */
    __rove_deliver();
    OWN_STATE->mask = ALL_SIGNALS;
    OWN_STATE->is_listening = false;
    deaf->is_borrowed = false;
    wake_all(&deaf->is_borrowed);
  }
}

int __rove_start_helper(void *(*routine)(void *)) {
  pthread_t thread;
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
  signal_set mask = OWN_STATE->mask;
  __rove_set_mask(ALL_SIGNALS);
  int error = __rove_create_worker(&thread, &attributes, routine, NULL);
  __rove_set_mask(mask);
  return error;
}

void __rove_route(void) {
  struct signal_state *deaf;
  __tl_lock();
  acquire(&lock);
  bool needs_stand_in = alert_receivers(&deaf);
  release(&lock);
  __tl_unlock();
  if (!needs_stand_in)
    return;
  static atomic_flag has_stand_in;
  calls_for_stand_in++;
  wake_all(&calls_for_stand_in);
  if (!atomic_flag_test_and_set(&has_stand_in) && __rove_start_helper(stand_in)) {
    __rove_say("cannot create the thread that runs signal handlers: use fewer threads, or raise --memory");
    __builtin_trap();
  }
}

static long enqueue(struct pending signal) {
  for (struct pending *it = queue; it < queue + __rove_pending_count; it++) {
    if (signal.taken_overruns && it->taken_overruns == signal.taken_overruns) {
      long overruns = 1L + it->overruns + signal.overruns;
      it->overruns = overruns < DELAYTIMER_MAX ? overruns : DELAYTIMER_MAX;
      return 0;
    }
    if (!signal.taken_overruns && signal.number < FIRST_REALTIME_SIGNAL && it->number == signal.number &&
        it->tid == signal.tid)
      return 0;
  }
  /* Only real-time signals can be many, and they leave room for the timers and the others. */
  bool may_fill = signal.taken_overruns || signal.number < FIRST_REALTIME_SIGNAL;
  if (__rove_pending_count >= (may_fill ? PENDING_SIGNALS : QUEUED_SIGNALS))
    return -EAGAIN;
  queue[__rove_pending_count] = signal;
  __rove_pending_count++;
  arrivals++;
  wake_all(&arrivals);
  return 0;
}

long __rove_send(struct pending signal) {
  if (signal.number && !is_signal(signal.number))
    return -EINVAL;
  __tl_lock();
  bool has_receiver = !signal.tid || thread_with(signal.tid);
  __tl_unlock();
  if (!has_receiver || !signal.number)
    return has_receiver ? 0 : -ESRCH;
  OWN_STATE->is_listening = true;
  acquire(&lock);
  long result = enqueue(signal);
  release(&lock);
  __rove_route();
  __rove_stop_listening();
  return result;
}

void __rove_recall(_Atomic int *taken_overruns) {
  acquire(&lock);
  for (struct pending *it = queue + __rove_pending_count; it-- > queue;)
    if (it->taken_overruns == taken_overruns)
      remove_at(it);
  release(&lock);
}

void __rove_handle_abort(void) {
  acquire(&lock);
  if (actions[SIGABRT].handler == SIG_DFL)
    release(&lock);
  else
    act((struct pending){SIGABRT, SI_TKILL}, OWN_STATE->mask & ~ONLY(SIGABRT));
}

SYSCALL(rt_sigaction, int, number, const struct k_sigaction *, action, struct k_sigaction *, old) {
  if (!is_signal(number) || (action && ONLY(number) & UNSTOPPABLE))
    return -EINVAL;
  acquire(&lock);
  struct k_sigaction before = actions[number];
  if (action) {
    actions[number] = *action;
    __rove_has_handlers |= action->handler != SIG_DFL && action->handler != SIG_IGN;
    for (struct pending *it = queue + __rove_pending_count; it-- > queue;)
      if (it->number == number && is_ignored(number))
        remove_at(it);
  }
  release(&lock);
  if (old)
    *old = before;
  return 0;
}

SYSCALL(rt_sigpending, signal_set *, set) {
  *set = 0;
  acquire(&lock);
  for (struct pending *it; (it = first_of(OWN_STATE->mask & ~*set));)
    *set |= ONLY(it->number);
  release(&lock);
  return 0;
}

/* Returns the signal's number, or 0 if none is pending. */
static int take(signal_set wanted, siginfo_t *info) {
  acquire(&lock);
  struct pending *first = first_of(wanted), signal = first ? remove_at(first) : (struct pending){0};
  release(&lock);
  if (first && info)
    *info = describe(signal);
  return signal.number;
}

SYSCALL(rt_sigtimedwait, const signal_set *, set, siginfo_t *, info, const struct timespec *, timeout) {
  if (timeout && !is_duration(timeout))
    return -EINVAL;
  long deadline = timeout ? later(running_ns(), to_ns(timeout)) : NEVER, result = 0;
  signal_set wanted = OWN_STATE->awaited = *set & ~UNSTOPPABLE;
  while (!result) {
    int seen = arrivals;
    long left = deadline - running_ns();
    if (!(result = take(wanted, info)))
      result = left <= 0 ? -EAGAIN : __rove_wait((int *)&arrivals, seen, timeout ? left : -1) == -EINTR ? -EINTR : 0;
    /* A handler has run, in a wait that ended for another reason too. */
    if (!result && OWN_STATE->awaited != wanted)
      result = -EINTR;
  }
  OWN_STATE->awaited = 0;
  __rove_set_mask(OWN_STATE->mask);
  return result;
}
