// flags: -pthread
#define _GNU_SOURCE
#include <pthread.h>
#include <semaphore.h>
#include <setjmp.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

#include "show.h"

static atomic_int handled;
static pthread_t handler_thread;
static sigjmp_buf recovery;
static sem_t posted;

static sigset_t *only(int number) {
  static _Thread_local sigset_t set;
  sigemptyset(&set);
  sigaddset(&set, number);
  return &set;
}

static int is_blocked(int number) {
  sigset_t mask;
  pthread_sigmask(SIG_BLOCK, NULL, &mask);
  return sigismember(&mask, number);
}

static int is_pending(int number) {
  sigset_t set;
  sigpending(&set);
  return sigismember(&set, number);
}

static void count(int number) { handler_thread = pthread_self(), handled++; }
static void jump(int number) { siglongjmp(recovery, number); }
static void post(union sigval value) { handled = value.sival_int, sem_post(&posted); }

static void describe(int number, siginfo_t *info, void *context) {
  printf("%s, code %d, value %d, own %d, blocked %d %d\n", strsignal(number), info->si_code,
         info->si_code == SI_QUEUE ? info->si_value.sival_int : 0, info->si_pid == getpid(), is_blocked(number),
         is_blocked(SIGHUP));
}

static void handle(int number, void (*handler)(int)) {
  sigaction(number, &(struct sigaction){.sa_handler = handler}, NULL);
}

static void masks_and_queues(void) {
  struct sigaction action = {.sa_sigaction = describe, .sa_flags = SA_SIGINFO, .sa_mask = *only(SIGHUP)}, old;
  SHOW(sigaction(SIGUSR1, &action, NULL) + sigaction(SIGRTMIN, &action, NULL));
  SHOW(sigaction(SIGKILL, &action, NULL));
  SHOW(raise(SIGUSR1));
  SHOW(kill(getpid(), SIGUSR1));
  SHOW(kill(getpid(), 99));
  sigprocmask(SIG_BLOCK, only(SIGUSR1), NULL);
  sigprocmask(SIG_BLOCK, only(SIGRTMIN), NULL);
  for (int i = 1; i <= 3; i++) {
    sigqueue(getpid(), SIGUSR1, (union sigval){i});
    sigqueue(getpid(), SIGRTMIN, (union sigval){i});
  }
  SHOW(is_pending(SIGUSR1) + 2 * is_pending(SIGUSR2));
  SHOW(sigprocmask(SIG_UNBLOCK, only(SIGUSR1), NULL));
  siginfo_t info;
  SHOW(sigwaitinfo(only(SIGRTMIN), &info) == SIGRTMIN && info.si_value.sival_int == 1);
  SHOW(sigsuspend(only(SIGUSR2)));
  SHOW(is_blocked(SIGRTMIN));
  SHOW(sigtimedwait(only(SIGRTMIN), NULL, &(struct timespec){0}) == SIGRTMIN);
  SHOW(sigtimedwait(only(SIGRTMIN), NULL, &(struct timespec){0, 1000000}));
  raise(SIGRTMIN);
  signal(SIGRTMIN, SIG_IGN);
  SHOW(is_pending(SIGRTMIN));

  action.sa_flags |= SA_RESETHAND | SA_NODEFER;
  sigaction(SIGUSR1, &action, NULL);
  raise(SIGUSR1);
  SHOW(!sigaction(SIGUSR1, NULL, &old) && old.sa_handler == SIG_DFL);
}

/* The timer repeats, so it does not matter whether a wait begins before it first expires. */
static void tick(int which, long microseconds) {
  setitimer(which, &(struct itimerval){{0, microseconds}, {0, microseconds}}, NULL);
}

static void interrupted_waits(void) {
  struct timespec rest;
  handle(SIGALRM, count);
  tick(ITIMER_REAL, 5000);
  errno = 0;
  int results[] = {pause(),           sleep(1000) > 500, nanosleep(&(struct timespec){1000}, &rest),
                   usleep(900000000), sem_wait(&posted), sigtimedwait(only(SIGUSR2), NULL, &(struct timespec){1000})};
  int error = errno;
  tick(ITIMER_REAL, 0);
  for (size_t i = 0; i < COUNT(results); i++)
    printf("%d ", results[i]);
  printf("%d %d\n", error, rest.tv_sec > 500);

  sigprocmask(SIG_BLOCK, only(SIGALRM), NULL);
  handle(SIGALRM, SIG_IGN);
  handle(SIGALRM, jump);
  ualarm(1000, 0);
  int jumped = sigsetjmp(recovery, 1);
  if (!jumped)
    sigsuspend(only(SIGUSR2));
  SHOW(jumped + 100 * is_blocked(SIGALRM));
  sigprocmask(SIG_UNBLOCK, only(SIGALRM), NULL);
  SHOW(alarm(1000));
  SHOW(alarm(0) > 500);
}

static void timers_while_computing(void) {
  static const int timers[][2] = {{ITIMER_REAL, SIGALRM}, {ITIMER_VIRTUAL, SIGVTALRM}, {ITIMER_PROF, SIGPROF}};
  for (size_t i = 0; i < COUNT(timers); i++) {
    struct itimerval setting;
    handle(timers[i][1], count);
    handled = 0;
    tick(timers[i][0], 10000);
    while (handled < 3) {}
    sigprocmask(SIG_BLOCK, only(timers[i][1]), NULL);
    int before = handled;
    while (!is_pending(timers[i][1])) {}
    SHOW(getitimer(timers[i][0], &setting) + setting.it_interval.tv_usec + handled - before);
    tick(timers[i][0], 0);
    sigprocmask(SIG_UNBLOCK, only(timers[i][1]), NULL);
    SHOW(handled - before);
  }
}

static void posix_timers(void) {
  timer_t timer;
  siginfo_t info;
  struct itimerspec setting = {{0, 1000000}, {0, 1000000}};
  sigprocmask(SIG_BLOCK, only(SIGUSR2), NULL);
  SHOW(timer_create(CLOCK_MONOTONIC, &(struct sigevent){{9}, SIGUSR2, SIGEV_SIGNAL}, &timer));
  SHOW(timer_settime(timer, 0, &setting, NULL));
  while (!is_pending(SIGUSR2)) {}
  for (int overruns = 0; overruns < 5; overruns += timer_getoverrun(timer))
    usleep(20000), sigwaitinfo(only(SIGUSR2), &info);
  printf("%d %d %d\n", info.si_code, info.si_value.sival_int, info.si_overrun == timer_getoverrun(timer));
  SHOW(timer_delete(timer));
  SHOW(timer_gettime(timer, &setting));

  SHOW(timer_create(CLOCK_REALTIME,
                    &(struct sigevent){{7}, .sigev_notify = SIGEV_THREAD, .sigev_notify_function = post}, &timer));
  SHOW(timer_settime(timer, TIMER_ABSTIME, &(struct itimerspec){.it_value = {time(NULL)}}, NULL));
  sem_wait(&posted);
  SHOW(handled);
  SHOW(timer_gettime(timer, &setting) + setting.it_value.tv_sec + setting.it_value.tv_nsec);
  SHOW(timer_settime(timer, 0, &(struct itimerspec){.it_value = {0, -1}}, NULL));
  SHOW(timer_create(1234, NULL, &timer));
}

static void *await(void *unused) {
  int number;
  SHOW(is_blocked(SIGTERM) + is_blocked(SIGHUP));
  SHOW(sigwait(only(SIGTERM), &number) + number);
  sem_post(&posted);
  SHOW(sigsuspend(only(SIGTERM)));
  return NULL;
}

static void threads(void) {
  pthread_t thread;
  handle(SIGHUP, count);
  handle(SIGUSR2, SIG_IGN);
  sigprocmask(SIG_BLOCK, only(SIGTERM), NULL);
  sigprocmask(SIG_BLOCK, only(SIGHUP), NULL);
  pthread_create(&thread, NULL, await, NULL);
  kill(getpid(), SIGTERM);
  sem_wait(&posted);
  int sent = pthread_kill(thread, 0) + pthread_kill(thread, SIGHUP);
  pthread_join(thread, NULL);
  SHOW(sent + pthread_equal(handler_thread, thread));
}

int main(void) {
  sem_init(&posted, 0, 0);
  masks_and_queues();
  interrupted_waits();
  timers_while_computing();
  posix_timers();
  threads();
}
