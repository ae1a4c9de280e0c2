// flags: -Wall -Werror -Wno-deprecated-declarations -pthread
/* GNU's functions, and what headers declare besides their own. */
#define _GNU_SOURCE
#include <error.h>
#include <execinfo.h>
#include <grp.h>
#include <linux/limits.h>
#include <malloc.h>
#include <math.h>
#include <pthread.h>
#include <pwd.h>
#include <stdlib.h>
#include <sys/errno.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/signal.h>
#include <sys/wait.h>

#include "show.h"

#if !__GLIBC_PREREQ(2, 33) || __GLIBC_PREREQ(3, 0)
#error "mallinfo2 came with 2.33"
#endif

__BEGIN_DECLS
u_int32_t swapped(uint value) __THROW __attribute_const__;
__END_DECLS

u_int32_t swapped(uint value) { return htobe32(value); }

static void last_words(int status, void *text) { printf("%s %d\n", (char *)text, status); }

int main(void) {
  volatile double half = 0.5;
  double sine, cosine;
  char text[32];
  SHOW(swapped(1));
  SHOW_TEXT(basename("/a/b/"));
  SHOW_TEXT(basename("a/b.c"));
  SHOW_TEXT(strndupa("abcdef", 3));
  SHOW_TEXT(rawmemchr("a=b", '='));
  SHOW_TEXT((strfromd(text, sizeof text, "%.2e", 1234.5), text));
  SHOW_REAL((sincos(half - half, &sine, &cosine), sine + cosine));
  SHOW(lround(exp10(half * 6)));
  SHOW_REAL(roundeven(half * 5) + nextup(half) + (double)M_PIl + M_Ef);
  SHOW(!isnanf(half) && isinff(-1 / (half - half)));
  SHOW(isinf(-1 / (half - half)));
  SHOW(TEMP_FAILURE_RETRY(close(-1)));
  SHOW(fopen64("absent", "r"));
  SHOW(open("absent", O_RDONLY, S_IFREG));

  SHOW(mallopt(M_MMAP_MAX, 0));
  size_t before = mallinfo2().uordblks;
  void *volatile block = malloc(1 << 20);
  SHOW((mallinfo2().uordblks - before) >> 20);
  SHOW(mallinfo().arena >= 1 << 20);
  free(block);
  SHOW(mallinfo2().uordblks - before < 1 << 16);

  pthread_mutex_t mutex = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP, plain = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP;
  pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
  struct timespec soon;
  SHOW(pthread_mutex_lock(&mutex) + pthread_mutex_trylock(&mutex));
  clock_gettime(CLOCK_MONOTONIC, &soon);
  SHOW(pthread_mutex_clocklock(&plain, CLOCK_MONOTONIC, &soon));
  SHOW(pthread_cond_clockwait(&condition, &plain, CLOCK_MONOTONIC, &soon));
  SHOW(pthread_yield() + sched_getscheduler(0) + (sched_getcpu() < 0));

  printf("%d %d\n", getpwuid(getuid())->pw_uid == getuid(), getgrgid(getgid())->gr_gid == getgid());
  printf("%d\n", getpwnam("no such user") == NULL);
  SHOW(setuid(getuid()));
  SHOW(wait(NULL));
  SHOW(gethostname(text, 0));
  on_exit(last_words, "the status is");
  return 5;
}
