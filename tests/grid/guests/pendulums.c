/* pendulums [COUNT]: driven pendulums, stepped inside one parallel region. Their motion is chaotic,
 * so one differing bit soon changes every line. Without COUNT it goes slowly, until a file named
 * `stop` appears. It prints and writes as steps.c does. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define PENDULUMS 512

static double angle[PENDULUMS], pull[PENDULUMS], speed[PENDULUMS];
static float glow[PENDULUMS];

int main(int argc, char **argv) {
  long count = argc > 1 ? atol(argv[1]) : -1, steps = 0;
  int done = 0;
  double energy = 0;
  FILE *records = fopen("records.txt", "w");

#pragma omp parallel
  while (!done) {
#pragma omp for schedule(dynamic, 32)
    for (int i = 0; i < PENDULUMS; i++)
      pull[i] = (1.1 + i / 2000.0) * cos(steps / 6.0) - sin(angle[i]);
    /* Products and sums that a CPU could fuse, in both widths and in vectors. */
#pragma omp for simd schedule(static) reduction(+ : energy)
    for (int i = 0; i < PENDULUMS; i++) {
      speed[i] += 0.25 * (pull[i] - 0.5 * speed[i]);
      angle[i] += 0.25 * speed[i];
      glow[i] = glow[i] * 0.9f + (float)speed[i] / 3.0f;
      energy += sqrt(speed[i] * speed[i] + glow[i] * glow[i]);
    }
#pragma omp single
    {
      steps++;
      printf("step %ld: %a\n", steps, energy);
      fflush(stdout);
      fprintf(records, "%a %a\n", angle[steps % PENDULUMS], glow[steps % PENDULUMS]);
      if (count < 0)
        usleep(5000);
      done = count < 0 ? access("stop", F_OK) == 0 : steps == count;
    }
  }
  unlink("stop");
  printf("steps: %ld\n", steps);
  return fclose(records) != 0;
}
