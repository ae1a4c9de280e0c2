/* Each `parallel` directive is followed by its verdict: `yes`, or `no` and words of the reason. */
#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

int omp_get_thread_num(void), omp_get_num_threads(void);
double elsewhere(int);
double a[100], total;
int scratch;
#pragma omp threadprivate(scratch)
static _Thread_local int calls;

static int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }
static int who(void) { return omp_get_thread_num(); }
static int indirectly(void) { return who(); }
static int counted(void) { return calls++; }
__attribute__((weak)) double replaceable(int i) { return i; }

static void add(double value) {
#pragma omp critical
  total += value;
}

static void orphan(void) {
#pragma omp for
  for (int j = 0; j < 3; j++) a[j] = j;
}

void regions(int n, double (*callback)(int)) {
#pragma omp parallel for // yes
  for (int i = 0; i < n; i++) {
    errno = 0;
    double *own = malloc(sizeof *own);
    *own = fibonacci(i) + sin(i) + powf(i, 2.5f) + erf(i);
    if (errno) printf("omp_get_thread_num()\n");
    add(*own);
    free(own);
#pragma omp simd
    for (int j = 0; j < 4; j++) a[j] = j;
  }
#pragma omp parallel for // no: it asks about its team with `omp_get_num_threads`
  for (int i = 0; i < n; i++) a[i] = omp_get_num_threads();
#pragma omp parallel for // no: it reaches `who`, which asks about its team
  for (int i = 0; i < n; i++) a[i] = indirectly();
#pragma omp parallel for schedule(static, n / omp_get_num_threads()) // yes
  for (int i = 0; i < n; i++) a[i] = i;
#pragma omp parallel for // no: thread-local variable `scratch`
  for (int i = 0; i < n; i++) a[i] = scratch;
#pragma omp parallel for // no: `counted`, which uses the threadprivate or thread-local variable `calls`
  for (int i = 0; i < n; i++) a[i] = counted();
#pragma omp parallel for // no: calls `elsewhere`
  for (int i = 0; i < n; i++) a[i] = elsewhere(i);
#pragma omp parallel for // no: calls `replaceable`
  for (int i = 0; i < n; i++) a[i] = replaceable(i);
#pragma omp parallel for // no: through a pointer
  for (int i = 0; i < n; i++) a[i] = callback(i);
#pragma omp parallel for // no: `orphan`, which has a
  for (int i = 0; i < n; i++) orphan();
#pragma omp parallel for // no: uses tasks
  for (int i = 0; i < n; i++) {
#pragma omp task
    a[i] = i;
  }
#pragma omp parallel for // no: cancellation
  for (int i = 0; i < n; i++) {
#pragma omp cancel for if (a[i] < 0)
  }
#pragma omp parallel for // no: nested parallel region
  for (int i = 0; i < n; i++) {
#pragma omp parallel for // yes
    for (int j = 0; j < n; j++) a[j] = i;
  }
}
