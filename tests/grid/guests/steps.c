/* steps [COUNT]: steps inside one parallel region, each of which prints a line and writes a record.
 * Without COUNT it goes slowly, until a file named `stop` appears. So a test can take its time on
 * any machine, and compare the result with a run of as many steps. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define CELLS 4096
#define BALLAST (4 << 20)

static uint64_t cells[CELLS];

static uint64_t mix(uint64_t x) { return (x ^ x >> 29) * 0xbf58476d1ce4e5b9u + 1; }

int main(int argc, char **argv) {
  long count = argc > 1 ? atol(argv[1]) : -1, steps = 0;
  int done = 0;
  uint64_t sum = 0;

  /* Never changes and does not compress: only the first checkpoint should have to send it. */
  uint64_t *ballast = malloc(BALLAST);
  for (size_t i = 0; i < BALLAST / sizeof *ballast; i++)
    ballast[i] = sum = mix(sum);
  FILE *records = fopen("records.txt", "w");

#pragma omp parallel
  while (!done) {
#pragma omp for schedule(dynamic, 256) reduction(+ : sum)
    for (int i = 0; i < CELLS; i++)
      sum += cells[i] = mix(cells[i] + ballast[(i * 127 + steps) % (BALLAST / sizeof *ballast)]);
#pragma omp single
    {
      steps++;
      printf("step %ld: %016llx\n", steps, (unsigned long long)sum);
      fprintf(records, "%ld %llx\n", steps, (unsigned long long)cells[0]);
      if (steps % 7 == 0) {
        fflush(stdout);
        fprintf(stderr, "passed %ld\n", steps);
      }
      if (count < 0)
        usleep(5000);
      done = count < 0 ? access("stop", F_OK) == 0 : steps == count;
    }
  }
  unlink("stop");
  printf("steps: %ld\n", steps);
  return fclose(records) != 0;
}
