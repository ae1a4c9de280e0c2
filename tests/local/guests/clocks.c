// With an argument, sleeps that many seconds. Without, starts hour-long waits for a time of day,
// and reports the clocks around a gate.
#include <omp.h>
#include <pthread.h>
#include <stdatomic.h>
#include <time.h>

#include "gate.h"

static atomic_int woken;

static double seconds(clockid_t clock) {
  struct timespec now;
  CHECK(!clock_gettime(clock, &now));
  return now.tv_sec + now.tv_nsec * 1e-9;
}

static void *wait_an_hour(void *on_condition) {
  static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
  static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
  struct timespec deadline = {time(NULL) + 3600};
  if (on_condition) {
    pthread_mutex_lock(&mutex);
    while (pthread_cond_timedwait(&condition, &mutex, &deadline) != ETIMEDOUT) {}
  } else {
    clock_nanosleep(CLOCK_REALTIME, TIMER_ABSTIME, &deadline, NULL);
  }
  woken++;
  return NULL;
}

int main(int argc, char **argv) {
  if (argc > 1) {
    double start = seconds(CLOCK_MONOTONIC);
    CHECK(sleep(atoi(argv[1])) == 0);
    printf("%f %f\n", start, seconds(CLOCK_MONOTONIC));
    return 0;
  }
  pthread_t waiter;
  CHECK(!pthread_create(&waiter, NULL, wait_an_hour, NULL));
  CHECK(!pthread_create(&waiter, NULL, wait_an_hour, &waiter));
  // On one core, both have begun to wait by the time that this thread runs again.
  usleep(300000);
  double wall = seconds(CLOCK_REALTIME), steady = seconds(CLOCK_MONOTONIC), omp = omp_get_wtime();
  gate(1);
  usleep(100000);
  printf("%f %f %f %d\n", seconds(CLOCK_REALTIME) - wall, seconds(CLOCK_MONOTONIC) - steady,
         omp_get_wtime() - omp, woken);
}
