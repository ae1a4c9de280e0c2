/* Prints and writes what the tests of logs and files need.
 *
 *   printer echo           prints its standard input
 *   printer bar STATES     100 lines, a progress bar that is drawn STATES times, and one more line
 *   printer nested STATES  the same with two bars, one under the other
 *   printer row COUNT      one line of COUNT numbers, between two short lines
 *   printer live           numbered lines that wrap, ten at a time, until it is cancelled
 *   printer clock          numbered lines with the time, until it is cancelled
 *   printer fail [TEXT]    a line on stdout, TEXT on stderr, and exit code 3
 *   printer ranks          a line on each stream, in each rank
 *   printer files COUNT    COUNT numbered files, and a picture of 33 MiB
 */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static void bar(int states, const char *format) {
  for (int line = 1; line <= 100; line++)
    printf("before %d\n", line);
  for (int state = 1; state <= states; state++)
    printf(format, state, states, "", state);
  puts("\n\nafter");
}

static void row(int count) {
  puts("above");
  for (int number = 1; number <= count; number++)
    printf("%d.5e-03%c", number, " ,\t"[3 * (number - 1) / count]);
  puts("\nbelow");
}

static void live(void) {
  for (int line = 1;; line++) {
    printf("line %d", line);
    for (int word = 0; word < 30 + line % 3 * 30; word++)
      fputs(" word", stdout);
    putchar('\n');
    if (line % 10 == 0) {
      fflush(stdout);
      usleep(line < 300 ? 0 : 100000);
    }
  }
}

static void tell_time(void) {
  for (int line = 1;; line++) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    printf("line %d at %lld.%09ld\n", line, (long long)now.tv_sec, now.tv_nsec);
    fflush(stdout);
    usleep(100000);
  }
}

static void files(int count) {
  for (int number = 1; number <= count; number++) {
    char name[32];
    snprintf(name, sizeof name, "step-%d.txt", number);
    FILE *file = fopen(name, "w");
    if (!file || fprintf(file, "%d", number) < 0 || fclose(file))
      abort();
  }
  FILE *huge = fopen("huge.png", "w");
  if (!huge || ftruncate(fileno(huge), 33 << 20))
    abort();
}

int main(int argc, char **argv) {
  static char buffer[1 << 16];
  setvbuf(stdout, buffer, _IOFBF, sizeof buffer);
  int rank, count = argc > 2 ? atoi(argv[2]) : 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (!strcmp(argv[1], "echo")) {
    for (int byte; (byte = getchar()) != EOF;)
      putchar(byte);
  } else if (!strcmp(argv[1], "bar")) {
    bar(count, "\r\033[32mstep %d of %d\033[0m [%60s] %d");
  } else if (!strcmp(argv[1], "nested")) {
    bar(count, "\rstep %d of %d [%60s]\n\rinner %d\033[A");
  } else if (!strcmp(argv[1], "row")) {
    row(count);
  } else if (!strcmp(argv[1], "live")) {
    live();
  } else if (!strcmp(argv[1], "clock")) {
    tell_time();
  } else if (!strcmp(argv[1], "ranks")) {
    printf("out of rank %d\n", rank);
    fprintf(stderr, "error of rank %d\n", rank);
  } else if (!strcmp(argv[1], "files")) {
    files(count);
  } else {
    puts("last words");
    fputs(argc > 2 ? argv[2] : "", stderr);
  }
  MPI_Finalize();
  return strcmp(argv[1], "fail") ? 0 : 3;
}
