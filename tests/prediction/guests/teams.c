/* teams SHAPE [STEPS]: steps of known shape, in units of work. Without STEPS they go on until a file
 * named `stop` appears.
 *   amdahl    16 serial, and a balanced loop of 64
 *   triangle  a static loop of 80, whose quarters have 8, 16, 24 and 32
 *   dynamic   the same loop with a dynamic schedule
 *   serial    a loop of 4, and 76 serial */
#include "work.h"
#include <unistd.h>

static void balanced(int units) {
#pragma omp parallel for schedule(static)
  for (int i = 0; i < units; i++)
    work(1);
}

static void triangle(void) {
#pragma omp parallel for schedule(static)
  for (int i = 0; i < 32; i++)
    work(1 + i / 8);
}

static void dynamic(void) {
#pragma omp parallel for schedule(dynamic)
  for (int i = 0; i < 32; i++)
    work(1 + i / 8);
}

int main(int argc, char **argv) {
  for (int step = 0; argc > 2 ? step < atoi(argv[2]) : access("stop", F_OK) != 0; step++) {
    if (!strcmp(argv[1], "triangle"))
      triangle();
    else if (!strcmp(argv[1], "dynamic"))
      dynamic();
    else {
      int serial = strcmp(argv[1], "amdahl") ? 76 : 16;
      work(serial);
      balanced(80 - serial);
    }
  }
}
