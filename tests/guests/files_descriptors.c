// checkpoints: 15
// says: to standard error
/* Duplicated descriptors, their flags, devices, and offsets beyond 32 bits. */
#include "files_check.h"
#include <sys/ioctl.h>
#include <sys/random.h>
#include <sys/sendfile.h>

static void duplicates(void) {
    int file = open("shared", O_RDWR | O_CREAT | O_CLOEXEC, 0666), copy = dup(file);
    STEP(file == 3 && copy == 4 && fcntl(file, F_GETFD) == FD_CLOEXEC && fcntl(copy, F_GETFD) == 0);
    STEP(write(file, "ab", 2) == 2 && fcntl(file, F_DUPFD_CLOEXEC, 20) == 20);
    STEP(write(copy, "cd", 2) == 2 && dup2(20, 30) == 30 && dup2(30, 30) == 30);
    STEP(lseek(30, 0, SEEK_CUR) == 4 && fcntl(20, F_GETFD) == FD_CLOEXEC && fcntl(30, F_GETFD) == 0);
    STEP(fcntl(copy, F_SETFL, O_APPEND) == 0 && lseek(file, 0, SEEK_SET) == 0);
    STEP((fcntl(20, F_GETFL) & (O_ACCMODE | O_APPEND)) == (O_RDWR | O_APPEND));
    STEP(pwrite(file, "e", 1, 0) == 1 && lseek(file, 0, SEEK_CUR) == 0);
    STEP(unlink("shared") == 0 && close(file) == 0 && close(copy) == 0 && close(20) == 0);
    STEP(reads(30, "abcde") && close(30) == 0);
    FAILS(dup(30), EBADF);
    FAILS(dup2(1, -1), EBADF);
    FAILS(dup3(1, 1, 0), EINVAL);
    FAILS(close(30), EBADF);
}

static void redirection(void) {
    STEP(puts("before") >= 0 && fflush(stdout) == 0);
    int kept = dup(1), log = open("log", O_WRONLY | O_CREAT | O_APPEND, 0666);
    STEP(dup2(log, 1) == 1 && close(log) == 0 && !isatty(1));
    STEP(printf("aside") > 0 && fflush(stdout) == 0);
    int named = open("/dev/stdout", O_WRONLY | O_APPEND);
    STEP(write(named, " too", 4) == 4 && close(named) == 0);
    STEP(dup2(kept, 1) == 1 && close(kept) == 0);
    STEP(puts("after") >= 0 && fflush(stdout) == 0 && holds("log", "aside too"));
    STEP(freopen("log", "r", stdin) && fileno(stdin) == 0 && getchar() == 'a');
    STEP(dup2(2, 9) == 9 && dprintf(9, "to standard error\n") > 0);
}

static void devices(void) {
    char bytes[32] = {1}, zeros[32] = {0};
    int null = open("/dev/null", O_RDWR | O_CREAT | O_TRUNC, 0666), zero = open("/dev/zero", O_RDONLY);
    int random = open("/dev/urandom", O_RDONLY), full = open("/dev/full", O_WRONLY);
    STEP(write(null, "x", 1) == 1 && reads(null, "") && S_ISCHR(status_of("/dev/null").st_mode));
    STEP(access("/dev/null", R_OK | W_OK) == 0 && !isatty(null) && errno == ENOTTY);
    STEP(read(zero, bytes, sizeof bytes) == sizeof bytes && memcmp(bytes, zeros, sizeof bytes) == 0);
    STEP(read(random, bytes, sizeof bytes) == sizeof bytes && memcmp(bytes, zeros, sizeof bytes) != 0);
    STEP(getrandom(zeros, sizeof zeros, 0) == sizeof zeros && memcmp(bytes, zeros, sizeof bytes) != 0);
    FAILS(write(full, "x", 1), ENOSPC);
    char *volatile nowhere = NULL;
    FAILS(read(zero, nowhere, 1), EFAULT);
    FAILS(write(zero, "x", 1), EBADF);
}

static void offsets(void) {
    const off_t far = 5L << 30;
    int file = open("sparse", O_RDWR | O_CREAT, 0666), reader = open("sparse", O_RDONLY), unread;
    STEP(lseek(file, far, SEEK_SET) == far && write(file, "far", 3) == 3 && pwrite(file, "ther", 4, far + 3) == 4);
    STEP(status_of("sparse").st_size == far + 7 && lseek(reader, -7, SEEK_END) == far);
    STEP(ioctl(reader, FIONREAD, &unread) == 0 && unread == 7 && lseek(file, far, SEEK_HOLE) == far + 7);
    int copy = open("copy", O_WRONLY | O_CREAT, 0666);
    off_t from = far + 3;
    STEP(sendfile(copy, reader, NULL, 3) == 3 && copy_file_range(reader, &from, copy, NULL, 99, 0) == 4);
    STEP(from == far + 7 && reads(reader, "ther") && holds("copy", "farther"));
    FAILS(lseek(file, -1, SEEK_SET), EINVAL);
    FAILS(pread(file, &unread, 1, -1), EINVAL);
    FAILS(ftruncate(reader, 0), EINVAL);
    STEP(ftruncate(file, 1) == 0 && posix_fallocate(file, 0, 100) == 0 && fsync(file) == 0);
    STEP(status_of("sparse").st_size == 100);
}

int main(void) {
    duplicates();
    redirection();
    devices();
    offsets();
}
