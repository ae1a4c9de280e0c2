/* Every collective: blocking and not, in place and not, and every kind of reduction. */
#include <complex.h>

#include "observe.h"

enum { CELLS = 4 * MOST_RANKS };
static int out[CELLS], in[CELLS];
static int nonblocking, in_place;

/* Calls MPI_Name, or MPI_Iname and waits. */
#define BOTH(Name, Iname, ...)                                                                                   \
  do {                                                                                                           \
    MPI_Request request = MPI_REQUEST_NULL;                                                                      \
    nonblocking ? MPI_##Iname(__VA_ARGS__, WORLD, &request) : MPI_##Name(__VA_ARGS__, WORLD);                    \
    MPI_Wait(&request, MPI_STATUS_IGNORE);                                                                       \
  } while (0)

/* The send buffer. Also readies `in`, which is the input when working in place. */
static const void *source(int may_be_in_place) {
  (in_place && may_be_in_place ? fill : blank)(in, CELLS);
  return in_place && may_be_in_place ? MPI_IN_PLACE : out;
}

static void movements(void) {
  const int root = size - 2, all = 3 * size;
  int counts[MOST_RANKS], places[MOST_RANKS], pairs[MOST_RANKS], bytes[MOST_RANKS];
  MPI_Datatype types[MOST_RANKS];
  for (int r = 0; r < size; r++) {
    counts[r] = r % 3;
    places[r] = 3 * (size - 1 - r);
    pairs[r] = (r + rank) % 3;
    bytes[r] = places[r] * sizeof(int);
    types[r] = pairs[r] == 1 ? MPI_2INT : MPI_INT;
  }
  BOTH(Bcast, Ibcast, fill(in, CELLS), 3, MPI_INT, root);
  note_ints("bcast", in, 4);
  BOTH(Gather, Igather, source(rank == root), 2, MPI_INT, in, 1, MPI_2INT, root);
  note_ints("gather", in, all);
  BOTH(Gatherv, Igatherv, source(rank == root), counts[rank], MPI_INT, in, counts, places, MPI_INT, root);
  note_ints("gatherv", in, all);
  void *target = in_place && rank == root ? MPI_IN_PLACE : in;
  blank(in, CELLS);
  BOTH(Scatter, Iscatter, out, 2, MPI_INT, target, 2, MPI_INT, root);
  note_ints("scatter", in, 3);
  blank(in, CELLS);
  BOTH(Scatterv, Iscatterv, out, counts, places, MPI_INT, target, counts[rank], MPI_INT, root);
  note_ints("scatterv", in, 3);
  BOTH(Allgather, Iallgather, source(1), 2, MPI_INT, in, 2, MPI_INT);
  note_ints("allgather", in, all);
  BOTH(Allgatherv, Iallgatherv, source(1), counts[rank], MPI_INT, in, counts, places, MPI_INT);
  note_ints("allgatherv", in, all);
  BOTH(Alltoall, Ialltoall, source(1), 2, MPI_INT, in, 2, MPI_INT);
  note_ints("alltoall", in, all);
  BOTH(Alltoallv, Ialltoallv, source(1), pairs, places, MPI_INT, in, pairs, places, MPI_INT);
  note_ints("alltoallv", in, all);
  BOTH(Alltoallw, Ialltoallw, source(1), pairs, bytes, types, in, pairs, bytes, types);
  note_ints("alltoallw", in, all);
}

/* Each pair of ints is a map x -> a x + b. Composing them does not commute. */
static void compose(void *first, void *second, int *count, MPI_Datatype *type) {
  const int(*f)[2] = first;
  int(*g)[2] = second;
  if (*type != MPI_2INT)
    fail("the operation was given another type");
  for (int i = 0; i < *count; i++) {
    g[i][1] = (g[i][0] % 1009 * (f[i][1] % 1009) + g[i][1]) % 1009;
    g[i][0] = g[i][0] % 1009 * (f[i][0] % 1009) % 1009;
  }
}

static void reductions(MPI_Op op, MPI_Datatype type, int width) {
  int counts[MOST_RANKS];
  for (int r = 0; r < size; r++)
    counts[r] = (r + 1) % 3;
  BOTH(Reduce, Ireduce, source(rank == 1), in, 2, type, op, 1);
  note_ints("reduce", in, rank == 1 ? 5 : 0);
  BOTH(Allreduce, Iallreduce, source(1), in, 2, type, op);
  note_ints("allreduce", in, 5);
  BOTH(Scan, Iscan, source(1), in, 2, type, op);
  note_ints("scan", in, 5);
  BOTH(Exscan, Iexscan, source(1), in, 2, type, op);
  note_ints("exscan", in, rank ? 5 : 0);
  BOTH(Reduce_scatter_block, Ireduce_scatter_block, source(1), in, 2, type, op);
  note_ints("reduce_scatter_block", in, 2 * width);
  BOTH(Reduce_scatter, Ireduce_scatter, source(1), in, counts, type, op);
  note_ints("reduce_scatter", in, counts[rank] * width);
}

static const MPI_Op OPERATIONS[] = {MPI_MAX, MPI_MIN,  MPI_SUM,  MPI_PROD, MPI_LAND,
                                    MPI_LOR, MPI_LXOR, MPI_BAND, MPI_BOR,  MPI_BXOR};

/* The first `operations`, on values so small that no order of combining overflows or rounds. */
#define TRY_TYPE(c_type, mpi_type, operations, sign)                                                             \
  do {                                                                                                           \
    int results[3 * COUNT(OPERATIONS)];                                                                          \
    for (int op = 0; op < operations; op++) {                                                                    \
      c_type values[3] = {rank < 3 ? rank + 2 : 1, rank == 1 ? 6 * sign : 1, rank == 2 ? 0 : 1 + (rank == 0)};   \
      MPI_Allreduce(MPI_IN_PLACE, values, 3, mpi_type, OPERATIONS[op], WORLD);                                   \
      for (int i = 0; i < 3; i++)                                                                                \
        results[3 * op + i] = (int)values[i];                                                                    \
    }                                                                                                            \
    note_ints(#mpi_type, results, 3 * operations);                                                               \
  } while (0)

#define TRY_PAIR(c_type, mpi_type)                                                                               \
  do {                                                                                                           \
    struct {                                                                                                     \
      c_type value;                                                                                              \
      int index;                                                                                                 \
    } mine[2] = {{rank % 3, 50 - rank}, {-(rank / 2), rank}}, most[2], least[2];                                 \
    MPI_Allreduce(mine, most, 2, mpi_type, MPI_MAXLOC, WORLD);                                                   \
    MPI_Allreduce(mine, least, 2, mpi_type, MPI_MINLOC, WORLD);                                                  \
    for (int i = 0; i < 2; i++)                                                                                  \
      note(#mpi_type ": %d at %d, %d at %d", (int)most[i].value, most[i].index, (int)least[i].value,             \
           least[i].index);                                                                                      \
  } while (0)

static void predefined(void) {
  TRY_TYPE(signed char, MPI_SIGNED_CHAR, 10, -1);
  TRY_TYPE(unsigned char, MPI_UNSIGNED_CHAR, 10, 1);
  TRY_TYPE(short, MPI_SHORT, 10, -1);
  TRY_TYPE(uint16_t, MPI_UINT16_T, 10, 1);
  TRY_TYPE(int, MPI_INT, 10, -1);
  TRY_TYPE(unsigned, MPI_UNSIGNED, 10, -1);
  TRY_TYPE(long, MPI_LONG, 10, -1);
  TRY_TYPE(long long, MPI_LONG_LONG, 10, -1);
  TRY_TYPE(uint64_t, MPI_UINT64_T, 10, -1);
  TRY_TYPE(float, MPI_FLOAT, 4, -1);
  TRY_TYPE(double, MPI_DOUBLE, 4, -1);
  TRY_TYPE(long double, MPI_LONG_DOUBLE, 4, -1);
  TRY_PAIR(short, MPI_SHORT_INT);
  TRY_PAIR(int, MPI_2INT);
  TRY_PAIR(long, MPI_LONG_INT);
  TRY_PAIR(float, MPI_FLOAT_INT);
  TRY_PAIR(double, MPI_DOUBLE_INT);
  TRY_PAIR(long double, MPI_LONG_DOUBLE_INT);
  double complex mine = rank + 1 + I, sum, product;
  MPI_Allreduce(&mine, &sum, 1, MPI_C_DOUBLE_COMPLEX, MPI_SUM, WORLD);
  MPI_Allreduce(&mine, &product, 1, MPI_C_DOUBLE_COMPLEX, MPI_PROD, WORLD);
  note("complex: %g%+gi, %g%+gi", creal(sum), cimag(sum), creal(product), cimag(product));
  _Bool odd = rank % 2;
  MPI_Allreduce(MPI_IN_PLACE, &odd, 1, MPI_C_BOOL, MPI_LXOR, WORLD);
  note("bool: %d", odd);
}

/* Large ones, all under way at once, and finished in another order on each rank. */
static void overlapping(MPI_Op composition) {
  static int data[4][LARGE], mine[LARGE];
  MPI_Request requests[5];
  fill(mine, LARGE);
  MPI_Ibcast(fill(data[0], LARGE), LARGE, MPI_INT, 2, WORLD, &requests[0]);
  MPI_Iallreduce(mine, data[1], LARGE, MPI_INT, MPI_SUM, WORLD, &requests[1]);
  MPI_Ibarrier(WORLD, &requests[4]);
  MPI_Ialltoall(mine, LARGE / size, MPI_INT, data[2], LARGE / size, MPI_INT, WORLD, &requests[2]);
  MPI_Iallreduce(mine, data[3], LARGE / 2, MPI_2INT, composition, WORLD, &requests[3]);
  for (int i = 0; i < 5; i++)
    MPI_Wait(&requests[(i + rank) % 5], MPI_STATUS_IGNORE);
  for (int i = 0; i < 4; i++)
    note_digest("overlapping", data[i], sizeof data[i]);
}

static void observe(void) {
  MPI_Op composition;
  MPI_Op_create(compose, 0, &composition);
  fill(out, CELLS);
  for (nonblocking = 0; nonblocking < 2; nonblocking++)
    for (in_place = 0; in_place < 2; in_place++) {
      note("non-blocking %d, in place %d", nonblocking, in_place);
      movements();
      reductions(MPI_SUM, MPI_INT, 1);
      reductions(composition, MPI_2INT, 2);
    }
  predefined();
  overlapping(composition);
  int commutes, pair[2] = {3, 4};
  MPI_Op_commutative(composition, &commutes);
  MPI_Reduce_local(out + 2, pair, 1, MPI_2INT, composition);
  note("commutes %d, local %d %d", commutes, pair[0], pair[1]);
  MPI_Op_free(&composition);
}
