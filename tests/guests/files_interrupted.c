// checkpoints: 10
/* A wait for a descriptor or a lock ends with a signal or a cancellation. */
#include "files_check.h"
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/file.h>
#include <sys/time.h>

static int ends[2];

static void *read_for_ever(void *unused) { return (void *)read(ends[0], &unused, 1); }

static void do_nothing(int number) {}

static void feed(int number) { CHECK(write(ends[1], "x", 1) == 1); }

int main(void) {
    pthread_t reader;
    void *result;
    STEP(pipe(ends) == 0 && pthread_create(&reader, NULL, read_for_ever, NULL) == 0 && usleep(1000) == 0);
    STEP(pthread_cancel(reader) == 0 && pthread_join(reader, &result) == 0 && result == PTHREAD_CANCELED);

    /* The timer repeats, in case it comes before a wait. */
    int holder = open("locked", O_RDWR | O_CREAT, 0666), other = open("locked", O_RDWR);
    struct flock whole = {.l_type = F_WRLCK};
    STEP(flock(holder, LOCK_EX) == 0 && fcntl(holder, F_OFD_SETLK, &whole) == 0);
    CHECK(sigaction(SIGALRM, &(struct sigaction){.sa_handler = do_nothing}, NULL) == 0);
    CHECK(setitimer(ITIMER_REAL, &(struct itimerval){{0, 5000}, {0, 5000}}, NULL) == 0);
    FAILS(poll(&(struct pollfd){ends[0], POLLIN}, 1, -1), EINTR);
    FAILS(poll(NULL, 0, -1), EINTR);
    FAILS(flock(other, LOCK_SH), EINTR);
    FAILS(fcntl(other, F_SETLKW, &whole), EINTR);

    CHECK(sigaction(SIGALRM, &(struct sigaction){.sa_handler = feed, .sa_flags = SA_RESTART}, NULL) == 0);
    STEP(read(ends[0], &result, 1) == 1 && close(holder) == 0 && flock(other, LOCK_EX) == 0);
}
