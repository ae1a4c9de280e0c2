#define _GNU_SOURCE
#include <dirent.h>
#include <fcntl.h>
#include <fenv.h>
#include <float.h>
#include <inttypes.h>
#include <limits.h>
#include <locale.h>
#include <malloc.h>
#include <math.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/time.h>
#include <sys/times.h>
#include <sys/uio.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>
#include <wchar.h>

#include "show.h"

#define NAME_OF(type)                                                                                             \
  _Generic((type)0, char: "char", signed char: "signed char", unsigned char: "unsigned char", short: "short",     \
           unsigned short: "unsigned short", int: "int", unsigned: "unsigned", long: "long", float: "float",      \
           unsigned long: "unsigned long", long long: "long long", unsigned long long: "unsigned long long",      \
           double: "double")
#define SCALAR(type) printf("%s is %s\n", #type, NAME_OF(type));
#define LAYOUT(type) printf("%s has %zu bytes, aligned to %zu\n", #type, sizeof(type), _Alignof(type));
#define FIELD(type, name) \
  printf("%s.%s has %zu bytes at %zu\n", #type, #name, sizeof((struct type *)0)->name, offsetof(struct type, name));
#define CONSTANT(name) printf("%s = %ld\n", #name, (long)(name));

struct mixed {
  char tag;
  long step;
  short flags : 3;
  long long wide : 40;
  size_t cells;
  long double sum;
  void *next;
  _Bool last;
};

/* In a guest's C it is a long long, as docs/guest.md says. */
_Static_assert(sizeof(intmax_t) == 8 && _Alignof(intmax_t) == 8 && INTMAX_MAX == LONG_MAX, "intmax_t");

int main(void) {
  SCALAR(size_t) SCALAR(ssize_t) SCALAR(ptrdiff_t) SCALAR(intptr_t) SCALAR(int64_t) SCALAR(uint64_t)
  SCALAR(int_least64_t) SCALAR(int_fast8_t) SCALAR(int_fast16_t) SCALAR(uint_fast32_t) SCALAR(int_fast64_t)
  SCALAR(wchar_t) SCALAR(wint_t) SCALAR(off_t) SCALAR(off64_t) SCALAR(time_t) SCALAR(clock_t) SCALAR(suseconds_t)
  SCALAR(pid_t) SCALAR(uid_t) SCALAR(mode_t) SCALAR(dev_t) SCALAR(ino_t) SCALAR(nlink_t) SCALAR(blksize_t)
  SCALAR(blkcnt_t) SCALAR(sig_atomic_t) SCALAR(float_t) SCALAR(double_t) SCALAR(__uint64_t) SCALAR(__off_t)
  SCALAR(__typeof__(INT64_C(1))) SCALAR(__typeof__(SIZE_MAX)) SCALAR(__typeof__(UINT_FAST32_MAX))

  LAYOUT(void *) LAYOUT(long double) LAYOUT(__int128) LAYOUT(max_align_t) LAYOUT(struct mixed) LAYOUT(struct stat)
  LAYOUT(struct stat64) LAYOUT(struct tm) LAYOUT(struct timespec) LAYOUT(struct timeval) LAYOUT(struct tms)
  LAYOUT(struct dirent) LAYOUT(struct flock) LAYOUT(struct iovec) LAYOUT(struct pollfd) LAYOUT(struct rlimit)
  LAYOUT(struct statvfs) LAYOUT(struct utsname) LAYOUT(struct sigaction) LAYOUT(siginfo_t) LAYOUT(sigset_t)
  LAYOUT(cpu_set_t) LAYOUT(fd_set) LAYOUT(fpos_t) LAYOUT(ldiv_t) LAYOUT(mbstate_t) LAYOUT(pthread_t)
  LAYOUT(pthread_attr_t) LAYOUT(pthread_mutex_t) LAYOUT(pthread_cond_t) LAYOUT(pthread_rwlock_t)
  LAYOUT(pthread_barrier_t) LAYOUT(struct random_data) LAYOUT(struct drand48_data) LAYOUT(struct mallinfo2)

  FIELD(mixed, step) FIELD(mixed, cells) FIELD(mixed, sum) FIELD(mixed, last) FIELD(stat, st_nlink)
  FIELD(stat, st_mode) FIELD(stat, st_size) FIELD(stat, st_mtim) FIELD(tm, tm_gmtoff) FIELD(dirent, d_name)
  FIELD(flock, l_pid) FIELD(rusage, ru_maxrss) FIELD(rusage, ru_nivcsw)

  CONSTANT((char)-1) CONSTANT(CHAR_MIN) CONSTANT(LONG_MAX) CONSTANT(INT_FAST16_MAX) CONSTANT(__WORDSIZE)
  CONSTANT(BYTE_ORDER) CONSTANT(BUFSIZ) CONSTANT(PATH_MAX) CONSTANT(NAME_MAX) CONSTANT(FILENAME_MAX)
  CONSTANT(PIPE_BUF) CONSTANT(IOV_MAX) CONSTANT(CLOCKS_PER_SEC) CONSTANT(CLOCK_MONOTONIC_RAW) CONSTANT(EAGAIN)
  CONSTANT(ENOTSUP) CONSTANT(ETIMEDOUT) CONSTANT(O_CREAT) CONSTANT(O_DIRECTORY) CONSTANT(O_DIRECT) CONSTANT(O_CLOEXEC)
  CONSTANT(F_SETLKW) CONSTANT(MAP_ANONYMOUS) CONSTANT(SIGBUS) CONSTANT(SIGUSR1) CONSTANT(SIGRTMAX)
  CONSTANT(SA_RESTART) CONSTANT(LC_ALL) CONSTANT(FP_SUBNORMAL) CONSTANT(FP_ILOGB0) CONSTANT(FE_UPWARD)
  CONSTANT(FE_OVERFLOW) CONSTANT(FLT_EVAL_METHOD) CONSTANT(_POSIX_C_SOURCE) CONSTANT(sysconf(_SC_CLK_TCK))
  CONSTANT(sysconf(_SC_PAGESIZE)) CONSTANT(sysconf(_SC_LEVEL1_DCACHE_LINESIZE))
  printf("%s %s %s %s\n", PRId64, PRIuFAST32, SCNxFAST16, PRIdPTR);
}
