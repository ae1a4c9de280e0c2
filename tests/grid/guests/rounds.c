/* rounds [COUNT | abort | deadlock | checkpoint]: MPI ranks that always have messages in flight and
 * a collective half done, and that print and write in every round. Without COUNT they go slowly,
 * until a file named `stop` appears. `abort` and `deadlock` come in place of the normal end. */
#include <assert.h>
#include <mpi.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define BALLAST_WORDS (1 << 18)
/* Too large to be sent before it is asked for. */
#define LARGE_WORDS 40000

__attribute__((import_module("rove_v1"), import_name("checkpoint"))) void request_checkpoint(void);

static int rank, size;
static uint64_t large_out[LARGE_WORDS], large_in[LARGE_WORDS];

static uint64_t mix(uint64_t x) { return (x ^ x >> 29) * 0xbf58476d1ce4e5b9u + 1; }

static uint64_t mix_file(uint64_t hash, FILE *file) {
  assert(file);
  for (int c; (c = getc(file)) != EOF;)
    hash = mix(hash + c);
  fclose(file);
  return hash;
}

static FILE *open_file_of(int owner, const char *mode) {
  char path[32];
  sprintf(path, "shared/rank%d.txt", owner);
  return fopen(path, mode);
}

static void append_in_turn(long round) {
  if (rank > 0)
    MPI_Recv(NULL, 0, MPI_INT, rank - 1, 2, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  FILE *turns = fopen("shared/turns.txt", "a");
  assert(turns);
  fprintf(turns, "%ld %d\n", round, rank);
  fclose(turns);
  if (rank + 1 < size)
    MPI_Send(NULL, 0, MPI_INT, rank + 1, 2, MPI_COMM_WORLD);
}

/* Every rank but the last spends its time inside a collective that the last has not yet entered. */
static uint64_t exchange(uint64_t hash, MPI_Comm half, int is_slow, double *sum) {
  int next = (rank + 1) % size, previous = (rank + size - 1) % size;
  uint64_t small_out = mix(hash), small_in, of_half;
  for (int i = 0; i < LARGE_WORDS; i += 100)
    large_out[i] = hash + i;
  MPI_Request requests[3];
  MPI_Isend(large_out, LARGE_WORDS, MPI_UINT64_T, next, 1, MPI_COMM_WORLD, &requests[0]);
  MPI_Isend(&small_out, 1, MPI_UINT64_T, next, 1, MPI_COMM_WORLD, &requests[1]);
  MPI_Iallreduce(&small_out, &of_half, 1, MPI_UINT64_T, MPI_BXOR, half, &requests[2]);
  if (is_slow && rank == size - 1)
    usleep(20000);
  /* Terms that cancel, so that any other order of addition gives other bits. */
  double term = (rank % 2 ? -1e15 : 1e15) * (rank % 3 != 1) + (hash % 1000003) / 7.0;
  MPI_Allreduce(&term, sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  MPI_Recv(large_in, LARGE_WORDS, MPI_UINT64_T, previous, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  MPI_Recv(&small_in, 1, MPI_UINT64_T, previous, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  MPI_Waitall(3, requests, MPI_STATUSES_IGNORE);
  for (int i = 0; i < LARGE_WORDS; i += 100)
    hash = mix(hash + large_in[i]);
  return mix(hash + small_in) ^ of_half;
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  const char *word = argc > 1 ? argv[1] : "";
  long count = atol(word), round = 0;
  MPI_Comm half;
  MPI_Comm_split(MPI_COMM_WORLD, rank % 2, -rank, &half);

  /* Differs between ranks and does not compress, so that transfers show whose memory they carry. */
  uint64_t *ballast = malloc(BALLAST_WORDS * sizeof *ballast);
  uint64_t hash = mix_file(rank, fopen("seed.txt", "r"));
  for (int i = 0; i < BALLAST_WORDS; i++)
    ballast[i] = hash = mix(hash);
  if (rank == 0)
    mkdir("shared", 0777);
  MPI_Barrier(MPI_COMM_WORLD);
  FILE *own = open_file_of(rank, "w");
  assert(own);

  for (int done = 0; !done;) {
    printf("rank %d round %ld:", rank, ++round);
    fflush(stdout);
    double sum;
    hash = exchange(hash + ballast[hash % BALLAST_WORDS], half, !count, &sum);
    printf(" %016llx %a\n", (unsigned long long)hash, sum);
    fprintf(own, "%llx\n", (unsigned long long)hash);
    fflush(own);
    append_in_turn(round);
    if (!strcmp(word, "checkpoint") && round == 3 && rank == size - 1)
      request_checkpoint();
    done = count ? round == count : rank == 0 && access("stop", F_OK) == 0;
    MPI_Bcast(&done, 1, MPI_INT, 0, MPI_COMM_WORLD);
  }
  if (!strcmp(word, "abort") && rank == size - 1) {
    fprintf(stderr, "rank %d gives up\n", rank);
    MPI_Abort(MPI_COMM_WORLD, 255);
  }
  if (!strcmp(word, "deadlock"))
    MPI_Recv(NULL, 0, MPI_INT, (rank + 1) % size, 77, MPI_COMM_WORLD, MPI_STATUS_IGNORE);

  fclose(own);
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank == 0) {
    for (int owner = 0; owner < size; owner++)
      hash = mix_file(hash, open_file_of(owner, "r"));
    hash = mix_file(hash, fopen("shared/turns.txt", "r"));
    printf("rank 0 read %016llx in rounds: %ld\n", (unsigned long long)hash, round);
  }
  MPI_Finalize();
}
