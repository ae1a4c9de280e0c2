// checkpoints: 10
/* Timers, masks and pending signals go on across checkpoints, in threads that sleep and in threads that compute. */
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

#include "check.h"

static atomic_int ticks;

static void tick(int number) { ticks++; }

static double seconds(clockid_t clock) {
    struct timespec now;
    CHECK(!clock_gettime(clock, &now));
    return now.tv_sec + now.tv_nsec * 1e-9;
}

static void *collect(void *set) {
    siginfo_t info;
    for (int expected = 0; expected < 40; expected++)
        CHECK(sigwaitinfo(set, &info) == SIGRTMIN && info.si_value.sival_int == expected);
    return NULL;
}

int main(void) {
    sigset_t blocked, queued, pending, alarms;
    sigemptyset(&queued);
    sigaddset(&queued, SIGRTMIN);
    blocked = queued;
    sigaddset(&blocked, SIGUSR1);
    CHECK(!sigprocmask(SIG_BLOCK, &blocked, NULL) && !raise(SIGUSR1));
    /* The collector must block the ticks too, or it would get one that comes while the last is being handled. */
    pthread_t collector;
    sigemptyset(&alarms);
    sigaddset(&alarms, SIGALRM);
    CHECK(!sigprocmask(SIG_BLOCK, &alarms, NULL) && !pthread_create(&collector, NULL, collect, &queued));
    CHECK(!sigprocmask(SIG_UNBLOCK, &alarms, NULL));

    double start = seconds(CLOCK_MONOTONIC), used = 0;
    signal(SIGALRM, tick);
    CHECK(!setitimer(ITIMER_REAL, &(struct itimerval){{0, 2000}, {0, 2000}}, NULL));
    for (int round = 0; round < 40; round++) {
        for (int before = ticks; ticks == before;)
            work(1000);
        CHECK(usleep(100000000) == -1 && errno == EINTR);
        CHECK(!sigqueue(getpid(), SIGRTMIN, (union sigval){round}));
        double before = used;
        CHECK((used = seconds(CLOCK_THREAD_CPUTIME_ID)) > before);
    }
    CHECK(!setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL) && !pthread_join(collector, NULL));
    CHECK(ticks >= 80 && ticks <= (seconds(CLOCK_MONOTONIC) - start) / 0.002);
    CHECK(!sigpending(&pending) && sigismember(&pending, SIGUSR1) && !sigismember(&pending, SIGRTMIN));
}
