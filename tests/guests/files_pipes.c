/* Pipes between threads: with and without waiting, their ends, `poll` and `select`. */
#include "files_check.h"
#include <limits.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/select.h>
#include <sys/time.h>

enum { WRITERS = 3, RECORDS = 60, LONG_WRITE = 300000 };

static int ends[2];
static volatile sig_atomic_t signals;

static void count_signal(int number) { signals++; }

static int events_of(int fd, int timeout) {
    struct pollfd request = {fd, POLLIN | POLLOUT};
    return poll(&request, 1, timeout) == 1 ? request.revents : 0;
}

static void without_waiting(void) {
    static char bytes[LONG_WRITE];
    struct stat status;
    int unread;
    STEP(pipe2(ends, O_NONBLOCK) == 0 && fstat(ends[0], &status) == 0 && S_ISFIFO(status.st_mode));
    FAILS(read(ends[0], bytes, 1), EAGAIN);
    FAILS(write(ends[0], bytes, 1), EBADF);
    FAILS(lseek(ends[0], 0, SEEK_CUR), ESPIPE);
    STEP(events_of(ends[0], 1) == 0 && events_of(ends[1], -1) == POLLOUT);
    long held = write(ends[1], bytes, sizeof bytes);
    STEP(held >= PIPE_BUF && held < LONG_WRITE && events_of(ends[1], 0) == 0);
    FAILS(write(ends[1], bytes, 1), EAGAIN);
    STEP(ioctl(ends[0], FIONREAD, &unread) == 0 && unread == held);

    /* The pipe ends with the last descriptor that can write to it. */
    int copy = dup(ends[1]);
    STEP(close(ends[1]) == 0 && events_of(ends[0], -1) == POLLIN);
    STEP(close(copy) == 0 && events_of(ends[0], -1) == (POLLIN | POLLHUP));
    STEP(read(ends[0], bytes, sizeof bytes) == held && reads(ends[0], "") && close(ends[0]) == 0);
    STEP(events_of(ends[0], -1) == POLLNVAL);
}

static void *write_records(void *name) {
    char record[PIPE_BUF];
    memset(record, (int)(long)name, sizeof record);
    for (int count = 0; count < RECORDS; count++)
        STEP(write(ends[1], record, sizeof record) == sizeof record);
    return NULL;
}

/* No other write splits one of `PIPE_BUF` bytes, though the reader takes them in odd pieces. */
static void several_writers(void) {
    pthread_t writers[WRITERS];
    CHECK(pipe(ends) == 0);
    for (long index = 0; index < WRITERS; index++)
        CHECK(pthread_create(&writers[index], NULL, write_records, (void *)index) == 0);
    char piece[3001], writer = 0;
    for (long total = 0; total < WRITERS * RECORDS * PIPE_BUF;) {
        fd_set readers;
        FD_ZERO(&readers);
        FD_SET(ends[0], &readers);
        CHECK(select(ends[0] + 1, &readers, NULL, NULL, NULL) == 1 && FD_ISSET(ends[0], &readers));
        long count = read(ends[0], piece, sizeof piece);
        STEP(count > 0);
        for (long index = 0; index < count; index++, total++) {
            writer = total % PIPE_BUF ? writer : piece[index];
            CHECK(piece[index] == writer);
        }
    }
    for (int index = 0; index < WRITERS; index++)
        CHECK(pthread_join(writers[index], NULL) == 0);
    STEP(close(ends[0]) == 0 && close(ends[1]) == 0);
}

static void *write_at_length(void *unused) {
    static unsigned char bytes[LONG_WRITE];
    for (int index = 0; index < LONG_WRITE; index++)
        bytes[index] = index % 251;
    STEP(write(ends[1], bytes, sizeof bytes) == sizeof bytes && close(ends[1]) == 0);
    return NULL;
}

static void one_long_write(void) {
    pthread_t writer;
    CHECK(pipe(ends) == 0 && pthread_create(&writer, NULL, write_at_length, NULL) == 0);
    FILE *stream = fdopen(ends[0], "r");
    int total = 0;
    for (int byte; (byte = getc(stream)) != EOF; total++, work(10))
        CHECK(byte == total % 251);
    STEP(total == LONG_WRITE && pthread_join(writer, NULL) == 0 && fclose(stream) == 0);
}

static void with_signals(void) {
    struct sigaction action = {.sa_handler = count_signal};
    CHECK(sigaction(SIGPIPE, &action, NULL) == 0 && sigaction(SIGALRM, &action, NULL) == 0 && pipe(ends) == 0);
    /* It repeats, in case the first comes before the wait. */
    CHECK(setitimer(ITIMER_REAL, &(struct itimerval){{0, 2000}, {0, 2000}}, NULL) == 0);
    FAILS(read(ends[0], &action, 1), EINTR);
    CHECK(setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL) == 0 && signal(SIGALRM, SIG_IGN) != SIG_ERR);
    signals = 0;
    STEP(close(ends[0]) == 0 && events_of(ends[1], -1) == (POLLOUT | POLLERR));
    FAILS(write(ends[1], "x", 1), EPIPE);
    CHECK(signals == 1);
}

static void *leave_early(void *unused) {
    CHECK(read(ends[0], &(char){0}, 1) == 1 && close(ends[0]) == 0);
    return NULL;
}

static void reader_leaves_during_a_write(void) {
    static char bytes[LONG_WRITE];
    pthread_t reader;
    signals = 0;
    CHECK(pipe(ends) == 0 && pthread_create(&reader, NULL, leave_early, NULL) == 0);
    long written = write(ends[1], bytes, sizeof bytes);
    STEP(written > 0 && written < LONG_WRITE && signals == 1);
    CHECK(pthread_join(reader, NULL) == 0 && close(ends[1]) == 0);
}

int main(void) {
    without_waiting();
    several_writers();
    one_long_write();
    with_signals();
    reader_leaves_during_a_write();
}
