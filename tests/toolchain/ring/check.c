/* check [RANKS] passes if it has that many ranks of three threads, and leaves a file that says so. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

#include "ring.h"

#if !defined HAVE_LONGJMP || !defined HAVE_SETJMP || !defined HAVE_SIN || !defined HAVE_GETRUSAGE
#error "a probe has missed a function"
#endif
#if defined HAVE_FORK || defined HAVE_MISSPELLED
#error "a probe has found a function that does not work"
#endif
_Static_assert(SIZEOF_LONG == 8, "a probe has the wrong size");

int main(int argc, char **argv) {
  int ranks = argc > 1 ? atoi(argv[1]) : 1;
  MPI_Init(&argc, &argv);
  int threads = count_threads();
  MPI_Finalize();
  char name[32];
  snprintf(name, sizeof name, "passed-%d", ranks);
  return threads != 3 * ranks || !fopen(name, "w");
}
