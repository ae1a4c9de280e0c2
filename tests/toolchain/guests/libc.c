/* The calls that real programs make beyond standard C. Run with three threads. */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <sched.h>
#include <setjmp.h>
#include <signal.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/sysinfo.h>
#include <sys/times.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

#include "expect.h"

static void new_large_blocks_are_zero(void) {
  for (int block = 0; block < 3; block++) {
    int *volatile words = malloc(1 << 20);
    for (int i = 0; i < 1 << 18; i++)
      EXPECT(words[i] == 0);
  }
}

static void clocks(void) {
  struct tms ticks;
  struct rusage usage;
  struct timespec processor;
  while (clock() < CLOCKS_PER_SEC / 100 * 3)
    continue;
  double early = (double)clock() / CLOCKS_PER_SEC;
  EXPECT(times(&ticks) > 0 && !getrusage(RUSAGE_SELF, &usage));
  EXPECT(!clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &processor));
  double late = (double)clock() / CLOCKS_PER_SEC;
  double others[] = {(double)ticks.tms_utime / sysconf(_SC_CLK_TCK),
                     usage.ru_utime.tv_sec + usage.ru_utime.tv_usec * 1e-6,
                     processor.tv_sec + processor.tv_nsec * 1e-9};
  EXPECT(early >= 0.03);
  for (int i = 0; i < 3; i++)
    EXPECT(early - 0.011 < others[i] && others[i] < late + 1e-6);

  long before = usage.ru_maxrss;
  void *volatile block = malloc(64 << 20);
  EXPECT(block && !getrusage(RUSAGE_SELF, &usage) && usage.ru_maxrss - before >= 63 << 10);
  struct rlimit stack;
  EXPECT(!getrlimit(RLIMIT_STACK, &stack) && stack.rlim_cur == 8 << 20);
}

static void machine(void) {
  char name[64];
  struct utsname names;
  cpu_set_t set;
  EXPECT(!gethostname(name, sizeof name) && !uname(&names) && !strcmp(name, names.nodename));
  EXPECT(gethostname(name, 2) == -1 && getpid() > 0);
  EXPECT(sysconf(_SC_NPROCESSORS_ONLN) == 3 && get_nprocs() == 3 && sysconf(_SC_PAGESIZE) == 4096);
  EXPECT(!sched_getaffinity(0, sizeof set, &set) && CPU_COUNT(&set) == 3);
  EXPECT(CPU_ISSET(2, &set) && !CPU_ISSET(3, &set));
  EXPECT(system(NULL) == 0 && system("mkdir results") == -1 && errno == ENOSYS && !popen("ls", "r"));
}

static void files_and_mappings(void) {
  FILE *null = fopen("/dev/null", "w"), *scratch = tmpfile();
  long double number;
  EXPECT(null && fputs("gone", null) >= 0 && !fclose(null));
  EXPECT(scratch && fprintf(scratch, "%.25Lf", 1 + 0x1p-70L) == 27 && !fseek(scratch, 0, SEEK_SET));
  EXPECT(fscanf(scratch, "%Lf", &number) == 1 && number > 1 && (double)number == 1);

  char path[] = "data-XXXXXX";
  int file = mkstemp(path);
  EXPECT(file >= 0 && write(file, "text", 4) == 4 && !unlink(path));
  char *text = mmap(NULL, 4, PROT_READ, MAP_PRIVATE, file, 0);
  EXPECT(text != MAP_FAILED && !strcmp(text, "text") && !munmap(text, 4));
  EXPECT(mmap(NULL, 4, PROT_WRITE, MAP_SHARED, file, 0) == MAP_FAILED && errno == ENOTSUP);
  EXPECT(mmap(NULL, -1, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) == MAP_FAILED && errno == ENOMEM);

  size_t pages_before = __builtin_wasm_memory_size(0);
  for (int i = 0; i < 100; i++) {
    char *zeros = mmap(NULL, 1 << 20, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    EXPECT(zeros != MAP_FAILED && (uintptr_t)zeros % getpagesize() == 0 && !zeros[12345]++);
    EXPECT(!madvise(zeros, 1 << 20, MADV_HUGEPAGE) && !munmap(zeros, 1 << 20));
  }
  EXPECT(__builtin_wasm_memory_size(0) - pages_before < 64);
  void *volatile aligned = memalign(4096, 10);
  EXPECT(aligned && (uintptr_t)aligned % 4096 == 0);
}

static int received;
static sigjmp_buf recovery;

static void note(int number) { received = number; }

static void recover(int number, siginfo_t *info, void *context) { siglongjmp(recovery, info->si_signo); }

static void signals(void) {
  EXPECT(signal(SIGINT, note) == SIG_DFL && !kill(getpid(), SIGINT) && received == SIGINT);
  struct sigaction action = {.sa_sigaction = recover, .sa_flags = SA_SIGINFO}, old;
  EXPECT(!sigemptyset(&action.sa_mask) && !sigaddset(&action.sa_mask, SIGTERM));
  EXPECT(sigismember(&action.sa_mask, SIGTERM) == 1 && sigismember(&action.sa_mask, SIGINT) == 0);
  EXPECT(!sigaction(SIGINT, &action, &old) && old.sa_handler == note);
  EXPECT(sigaction(SIGKILL, &action, NULL) == -1);
  int jumped = sigsetjmp(recovery, 1);
  if (!jumped)
    raise(SIGINT);
  EXPECT(jumped == SIGINT);
}

/* A program may have its own version of what the runtime adds. */
pid_t getppid(void) { return 99; }

int main(void) {
  new_large_blocks_are_zero();
  clocks();
  machine();
  files_and_mappings();
  signals();
  EXPECT(getppid() == 99);
}
