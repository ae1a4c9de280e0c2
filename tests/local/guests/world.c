// An ordinary MPI program. Its first argument says what it does.
#include "gate.h"
#include <mpi.h>

static int rank, size;

// Rank 0 stands at a gate, while every rank has a file open.
static void sum(void) {
  char name[32];
  sprintf(name, "rank-%d.txt", rank);
  FILE *file = fopen(name, "w");
  CHECK(file);
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank == 0) gate(1);
  int total;
  MPI_Allreduce(&rank, &total, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  CHECK(fprintf(file, "%d", total) > 0 && fclose(file) == 0);
  if (rank == 0) printf("%d ranks, sum %d\n", size, total);
}

// Lines of the rank's own letter, some far longer than libc's buffer or a pipe's atomic write.
// Each is begun before a barrier and ended after it.
static void lines(void) {
  for (int line = 0; line < 40; line++) {
    FILE *stream = line % 4 == 3 ? stderr : stdout;
    int length = stream == stderr ? 20 : 2 + line * line * 7;
    for (int column = 0; column < length; column++) {
      if (column == length / 2) MPI_Barrier(MPI_COMM_WORLD);
      fputc('a' + rank, stream);
    }
    fputc('\n', stream);
  }
}

static void echo(void) {
  char line[32] = "nothing\n";
  if (rank == 0) printf("rank 0 asks: "), fflush(stdout);
  fgets(line, sizeof line, stdin);
  MPI_Barrier(MPI_COMM_WORLD);
  printf("rank %d read %s", rank, line);
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  const char *what = argv[1];
  int is_last = rank == size - 1, number;
  if (!strcmp(what, "sum")) sum();
  if (!strcmp(what, "lines")) lines();
  if (!strcmp(what, "echo")) echo();
  if (!strcmp(what, "abort") && is_last) fputs("last words", stderr), MPI_Abort(MPI_COMM_WORLD, 255);
  if (!strcmp(what, "quit") && is_last) exit(9);
  if (!strcmp(what, "trap") && is_last) abort();
  if (!strcmp(what, "think") && is_last) printf("thinking..."), fflush(stdout), sleep(3600);
  if (!strcmp(what, "deadlock"))
    MPI_Recv(&number, 1, MPI_INT, (rank + 1) % size, 7, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Finalize();
  if (strcmp(what, "exit")) return 0;
  // The higher the rank, the sooner it exits.
  usleep((size - rank) * 10000);
  return atoi(argv[2 + rank]);
}
