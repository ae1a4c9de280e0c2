// env: COLOUR=green
// checkpoints: 3
/* A guest starts as a program on x86-64 Linux does, and has its types. This passes there too. */
#define _GNU_SOURCE
#include "check.h"
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stddef.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#if !defined __linux__ || !defined __unix__ || !defined __LP64__ || defined __wasi__
#error the macros are not those of 64-bit Linux
#endif

#define IS(type, other) _Static_assert(__builtin_types_compatible_p(type, other), #type)
IS(int64_t, long);
IS(int_fast16_t, long);
IS(size_t, unsigned long);
IS(time_t, long);
IS(off_t, long);
_Static_assert(sizeof(struct stat) == 144 && offsetof(struct stat, st_size) == 48, "stat");
_Static_assert(sizeof(struct tm) == 56 && sizeof(struct dirent) == 280 && sizeof(struct flock) == 32, "structs");
_Static_assert(sizeof(pthread_mutex_t) == 40 && sizeof(jmp_buf) == 200 && sizeof(long double) == 16, "sizes");
_Static_assert(ENOENT == 2 && EAGAIN == 11 && O_CREAT == 0100 && SIGUSR1 == 10 && SYS_gettid == 186, "constants");

/* As old programs declare it. */
extern int errno;

static const char *seen_by_constructor;

__attribute__((constructor)) static void construct(void) { seen_by_constructor = getenv("COLOUR"); }

static void wide_arithmetic_is_right(void) {
    volatile long double small = -1, large = 1 + 0x1p-60L;
    volatile __int128 product = (__int128)INT64_MAX * 10;
    CHECK(small < large && large > 1 && small != large && !(small >= large) && (long)(large * 8) == 8);
    CHECK(product / 5 == (__int128)INT64_MAX * 2 && product % 7 == 0);
}

#pragma GCC diagnostic error "-Wformat"
static void the_compiler_accepts_the_formats(void) {
    char text[64];
    sprintf(text, "%jd %" PRIuMAX " %" PRId64, INTMAX_MIN, (uintmax_t)1, INT64_C(2));
    CHECK(!strcmp(text, "-9223372036854775808 1 2"));
}

static int is_blocked(void) {
    sigset_t mask;
    sigprocmask(SIG_BLOCK, NULL, &mask);
    return sigismember(&mask, SIGUSR1);
}

static void jumps_restore_the_mask_if_asked(void) {
    static sigjmp_buf target;
    for (volatile int saves = 1; saves >= 0; saves--) {
        if (!sigsetjmp(target, saves)) {
            sigset_t mask;
            CHECK(!sigemptyset(&mask) && !sigaddset(&mask, SIGUSR1) && !sigprocmask(SIG_BLOCK, &mask, NULL));
            work(2000000);
            siglongjmp(target, 0);
        }
        CHECK(is_blocked() == !saves);
    }
}

static void system_calls_have_numbers(void) {
    enum { FUTEX_WAIT = 0 };
    int word = 5;
    CHECK(syscall(SYS_gettid) == getpid() && syscall(100000) == -1 && errno == ENOSYS);
    CHECK(syscall(SYS_futex, &word, FUTEX_WAIT, 4, NULL) == -1 && errno == EAGAIN);
    CHECK(syscall(SYS_futex, &word, FUTEX_WAIT, 5, (&(struct timespec){0, 1000})) == -1 && errno == ETIMEDOUT);
}

__attribute__((noinline)) static long optional_argument(int is_given, ...) {
    va_list list;
    va_start(list, is_given);
    volatile long value = va_arg(list, long);
    va_end(list);
    return is_given ? value : -1;
}

static void absent_arguments_can_be_read(void) {
    CHECK(optional_argument(1, 5L) == 5 && optional_argument(0) == -1);
    CHECK((fcntl(STDOUT_FILENO, F_GETFL) & O_ACCMODE) != O_RDONLY);
}

int main(int count, char **arguments, char **environment) {
    CHECK(environment == environ && environment == arguments + count + 1);
    CHECK(!strcmp(seen_by_constructor, "green") && program_invocation_name == arguments[0]);
    wide_arithmetic_is_right();
    the_compiler_accepts_the_formats();
    jumps_restore_the_mask_if_asked();
    system_calls_have_numbers();
    absent_arguments_can_be_read();
}
