// flags: -pthread
/* Processor time is the sum over threads, and stands still while they sleep. */
#define _GNU_SOURCE
#include <pthread.h>
#include <sys/resource.h>
#include <sys/times.h>
#include <time.h>
#include <unistd.h>

#include "show.h"

static double seconds(clockid_t clock) {
  struct timespec now;
  clock_gettime(clock, &now);
  return now.tv_sec + now.tv_nsec * 1e-9;
}

static void *compute(void *unused) {
  clockid_t own;
  pthread_getcpuclockid(pthread_self(), &own);
  while (seconds(own) < 0.05) {}
  return NULL;
}

int main(void) {
  pthread_t threads[4];
  for (size_t i = 0; i < COUNT(threads); i++)
    pthread_create(&threads[i], NULL, compute, NULL);
  for (size_t i = 0; i < COUNT(threads); i++)
    pthread_join(threads[i], NULL);
  struct rusage usage;
  struct tms ticks;
  getrusage(RUSAGE_SELF, &usage);
  times(&ticks);
  SHOW(clock() >= 0.2 * CLOCKS_PER_SEC);
  SHOW((usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * 1000000 + usage.ru_utime.tv_usec + usage.ru_stime.tv_usec >=
       190000);
  SHOW(ticks.tms_utime + ticks.tms_stime >= 18);

  /* However loaded the machine is, some of the time asleep is not counted. */
  double wall = seconds(CLOCK_MONOTONIC), used = seconds(CLOCK_PROCESS_CPUTIME_ID);
  usleep(200000);
  used = seconds(CLOCK_PROCESS_CPUTIME_ID) - used;
  SHOW(used < seconds(CLOCK_MONOTONIC) - wall - 0.01);
}
