/* The frame of a program that prints what it sees, to be compared between MPI libraries.
 *
 *   PROGRAM [ROUNDS]
 *
 * It defines `observe`, for four ranks or more, and notes only what the standard fixes. Rank 0 prints
 * all ranks' notes in order. Every round must note the same as the first. */
#define _POSIX_C_SOURCE 200809L
#include <mpi.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define WORLD MPI_COMM_WORLD
#define COUNT(array) ((int)(sizeof(array) / sizeof *(array)))

/* LARGE ints are more than any library sends eagerly, or in one packet. */
enum { MOST_RANKS = 16, LARGE = 100000, NOTE_BYTES = 1 << 16 };

static int rank, size, left, right;
static char notes[NOTE_BYTES];
static int noted;

static void observe(void);

static void fail(const char *why) {
  fprintf(stderr, "rank %d: %s\n", rank, why);
  MPI_Abort(WORLD, 1);
}

__attribute__((format(printf, 1, 2))) static void append(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  noted += vsnprintf(notes + noted, NOTE_BYTES - noted, format, arguments);
  va_end(arguments);
  if (noted >= NOTE_BYTES)
    fail("too many notes");
}

#define note(...) (append("%d: ", rank), append(__VA_ARGS__), append("\n"))

/* A rank, tag or count, with the constants whose values differ between libraries set apart. */
static inline int plain(int value) {
  return value == MPI_UNDEFINED ? -100 : value == MPI_PROC_NULL ? -200 : value;
}

static inline void note_ints(const char *what, const int *values, int count) {
  append("%d: %s:", rank, what);
  for (int i = 0; i < count; i++)
    append(" %d", values[i]);
  append("\n");
}

static inline void note_ranks(const char *what, int *ranks, int count) {
  for (int i = 0; i < count; i++)
    ranks[i] = plain(ranks[i]);
  note_ints(what, ranks, count);
}

static inline void note_digest(const char *what, const void *data, size_t bytes) {
  uint32_t digest = 2166136261u;
  for (size_t i = 0; i < bytes; i++)
    digest = (digest ^ ((const unsigned char *)data)[i]) * 16777619u;
  note("%s: digest %08x", what, (unsigned)digest);
}

static inline void note_status(const char *what, const MPI_Status *status, MPI_Datatype type) {
  int count, source = status->MPI_SOURCE, tag = status->MPI_TAG;
  MPI_Get_count(status, type, &count);
  note("%s: from %d, tag %d, count %d", what, source == MPI_ANY_SOURCE ? -300 : plain(source),
       tag == MPI_ANY_TAG ? -300 : tag, plain(count));
}

/* Notes whether a call that returned `code` failed as it must. */
#define note_error(call, expected) note_class(#call, call, expected, #expected)

static inline void note_class(const char *call, int code, int expected, const char *name) {
  int class;
  MPI_Error_class(code, &class);
  note("%s: %s%s", call, class == expected ? "" : "NOT ", name);
}

/* Values that tell their rank and place. */
static inline int *fill(int *values, int count) {
  for (int i = 0; i < count; i++)
    values[i] = 1000 * rank + i;
  return values;
}

static inline int *blank(int *values, int count) {
  for (int i = 0; i < count; i++)
    values[i] = -1;
  return values;
}

int main(int argc, char **argv) {
  static char first[NOTE_BYTES];
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(WORLD, &rank);
  MPI_Comm_size(WORLD, &size);
  if (size < 4 || size > MOST_RANKS)
    fail("it needs 4 to 16 ranks");
  left = (rank + size - 1) % size;
  right = (rank + 1) % size;
  for (int round = 0, rounds = argc > 1 ? atoi(argv[1]) : 1; round < rounds; round++) {
    noted = 0;
    observe();
    if (round == 0)
      strcpy(first, notes);
    if (strcmp(first, notes)) {
      fprintf(stderr, "first:\n%sround %d:\n%s", first, round, notes);
      fail("a round differs from the first");
    }
    MPI_Barrier(WORLD);
  }
  if (rank > 0)
    MPI_Send(notes, noted + 1, MPI_CHAR, 0, 0, WORLD);
  for (int from = 0; rank == 0 && from < size; from++) {
    if (from > 0)
      MPI_Recv(notes, NOTE_BYTES, MPI_CHAR, from, 0, WORLD, MPI_STATUS_IGNORE);
    fputs(notes, stdout);
  }
  MPI_Finalize();
  return 0;
}
