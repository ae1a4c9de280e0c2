/* Derived datatypes: their bounds, what they carry in each direction, and packing. */
#include "observe.h"

/* Types are laid over the middle of these, since some reach backwards. */
enum { CELLS = 600, MIDDLE = 100 };
static int out[CELLS], in[CELLS];

static void describe(const char *name, MPI_Datatype type) {
  int bytes, integers, addresses, types, combiner;
  MPI_Aint low, extent, true_low, true_extent;
  MPI_Type_size(type, &bytes);
  MPI_Type_get_extent(type, &low, &extent);
  MPI_Type_get_true_extent(type, &true_low, &true_extent);
  MPI_Type_get_envelope(type, &integers, &addresses, &types, &combiner);
  note("%s: %d bytes, bounds %d+%d, truly %d+%d, made of %d, %d and %d", name, bytes, (int)low, (int)extent,
       (int)true_low, (int)true_extent, integers, addresses, types);
}

/* Two of a type made of ints go around the ring: gathered, scattered, both, and packed. Frees it. */
static void try_type(const char *name, MPI_Datatype type) {
  int bytes, position = 0;
  char packed[sizeof out];
  MPI_Status status;
  MPI_Type_commit(&type);
  describe(name, type);
  MPI_Type_size(type, &bytes);
  int ints = 2 * bytes / (int)sizeof(int);
  MPI_Sendrecv(out + MIDDLE, 2, type, right, 0, in, CELLS, MPI_INT, left, 0, WORLD, &status);
  note_ints("  gathered", in, ints);
  MPI_Sendrecv(out, ints, MPI_INT, right, 0, blank(in, CELLS) + MIDDLE, 2, type, left, 0, WORLD, &status);
  note_status("  scattered", &status, type);
  note_digest("  scattered", in, sizeof in);
  MPI_Bcast(fill(in, CELLS) + MIDDLE, 2, type, 1, WORLD);
  note_digest("  broadcast", in, sizeof in);
  MPI_Pack(out + MIDDLE, 2, type, packed, sizeof packed, &position, WORLD);
  MPI_Sendrecv(packed, position, MPI_PACKED, right, 0, blank(in, CELLS) + MIDDLE, 2, type, left, 0, WORLD, &status);
  note_digest("  packed", in, sizeof in);
  MPI_Type_free(&type);
}

static void constructors(void) {
  const int lengths[] = {2, 0, 1, 3}, places[] = {7, 1, -2, 3};
  const MPI_Aint offsets[] = {40, 4, -8, 12};
  MPI_Datatype type, inner, resized;
  MPI_Type_contiguous(3, MPI_INT, &type);
  try_type("contiguous", type);
  MPI_Type_vector(3, 2, 4, MPI_INT, &type);
  try_type("vector", type);
  MPI_Type_vector(3, 1, -2, MPI_INT, &type);
  try_type("backward vector", type);
  MPI_Type_create_hvector(2, 3, 20, MPI_INT, &type);
  try_type("hvector", type);
  MPI_Type_indexed(4, lengths, places, MPI_INT, &type);
  try_type("indexed", type);
  MPI_Type_create_hindexed(4, lengths, offsets, MPI_INT, &type);
  try_type("hindexed", type);
  MPI_Type_create_indexed_block(4, 2, places, MPI_INT, &type);
  try_type("indexed block", type);
  MPI_Type_create_hindexed_block(4, 2, offsets, MPI_INT, &type);
  try_type("hindexed block", type);

  MPI_Type_vector(2, 1, 3, MPI_INT, &inner);
  MPI_Type_create_resized(inner, -4, 8, &resized);
  MPI_Type_free(&inner);
  MPI_Type_vector(2, 2, 5, resized, &type);
  try_type("vector of resized", type);
  const MPI_Datatype members[] = {MPI_INT, MPI_INT, MPI_2INT, MPI_INT};
  MPI_Type_create_struct(4, lengths, offsets, members, &type);
  try_type("struct", type);
  MPI_Type_dup(resized, &type);
  try_type("duplicate", type);
  try_type("resized", resized);

  const int sizes[] = {4, 5, 3}, within[] = {2, 2, 2}, starts[] = {1, 3, 0};
  const int spread[] = {MPI_DISTRIBUTE_CYCLIC, MPI_DISTRIBUTE_BLOCK, MPI_DISTRIBUTE_NONE};
  const int blocks[] = {1, MPI_DISTRIBUTE_DFLT_DARG, MPI_DISTRIBUTE_DFLT_DARG}, grid[] = {2, 2, 1};
  for (int fortran = 0; fortran < 2; fortran++) {
    int order = fortran ? MPI_ORDER_FORTRAN : MPI_ORDER_C;
    MPI_Type_create_subarray(3, sizes, within, starts, order, MPI_INT, &type);
    try_type("subarray", type);
    /* The same part on every rank, since it is also received and broadcast. */
    MPI_Type_create_darray(4, 1 + fortran, 3, sizes, spread, blocks, grid, order, MPI_INT, &type);
    try_type("darray", type);
  }
}

static void contents(void) {
  int integers[7];
  const int lengths[] = {1, 2, 3}, places[] = {9, 5, 0};
  MPI_Aint addresses[1];
  MPI_Datatype type, old;
  MPI_Type_indexed(3, lengths, places, MPI_SHORT, &type);
  MPI_Type_get_contents(type, 7, 0, 1, integers, addresses, &old);
  note_ints(old == MPI_SHORT ? "contents, of shorts" : "contents", integers, 7);
  MPI_Type_free(&type);
  describe("double and int", MPI_DOUBLE_INT);
  describe("short and int", MPI_SHORT_INT);
}

static void records(void) {
  struct particle {
    char kind;
    double place[2];
    short charge;
  } mine[2] = {{'a' + rank, {rank, 0.5}, -rank}, {'z', {-1, rank / 4.0}, 7}}, theirs[2] = {{0}};
  const int lengths[] = {1, 2, 1};
  MPI_Aint offsets[] = {offsetof(struct particle, kind), offsetof(struct particle, place),
                        offsetof(struct particle, charge)};
  const MPI_Datatype members[] = {MPI_CHAR, MPI_DOUBLE, MPI_SHORT};
  MPI_Datatype particle, absolute;
  MPI_Status status;
  MPI_Type_create_struct(3, lengths, offsets, members, &particle);
  MPI_Type_commit(&particle);
  describe("padded struct", particle);
  MPI_Sendrecv(mine, 2, particle, right, 0, theirs, 2, particle, left, 0, WORLD, &status);
  for (int i = 0; i < 2; i++)
    note("%c at %g, %g with %d", theirs[i].kind, theirs[i].place[0], theirs[i].place[1], theirs[i].charge);

  /* Less than a whole particle, from absolute addresses. */
  MPI_Get_address(&mine[1].kind, &offsets[0]);
  MPI_Get_address(mine[0].place, &offsets[1]);
  MPI_Type_create_struct(2, lengths, offsets, members, &absolute);
  MPI_Type_commit(&absolute);
  MPI_Sendrecv(MPI_BOTTOM, 1, absolute, left, 0, theirs, 2, particle, right, 0, WORLD, &status);
  int elements;
  MPI_Get_elements(&status, particle, &elements);
  note_status("part", &status, particle);
  note("%d elements: %c at %g with %d", elements, theirs[0].kind, theirs[0].place[0], theirs[0].charge);
  MPI_Type_free(&absolute);

  char packed[200];
  int position = 0, count = 2, bytes;
  MPI_Pack(&count, 1, MPI_INT, packed, sizeof packed, &position, WORLD);
  MPI_Pack(mine, count, particle, packed, sizeof packed, &position, WORLD);
  MPI_Pack_size(count, particle, WORLD, &bytes);
  note("the packed size is enough: %d", bytes + (int)sizeof(int) >= position);
  MPI_Bcast(packed, sizeof packed, MPI_PACKED, 2, WORLD);
  position = count = 0;
  MPI_Unpack(packed, sizeof packed, &position, &count, 1, MPI_INT, WORLD);
  MPI_Unpack(packed, sizeof packed, &position, theirs, count, particle, WORLD);
  note("unpacked %d: %c, %g", count, theirs[0].kind, theirs[1].place[1]);
  MPI_Type_free(&particle);
}

/* A large matrix is transposed in flight, by types that are freed before it lands. */
static void transpose(void) {
  enum { ROWS = 401, COLUMNS = 299 };
  static int matrix[ROWS * COLUMNS], turned[ROWS * COLUMNS];
  MPI_Datatype column, narrow, pairs;
  MPI_Request requests[2];
  MPI_Type_vector(COLUMNS - 1, 1, ROWS, MPI_INT, &column);
  MPI_Type_create_resized(column, 0, sizeof(int), &narrow);
  MPI_Type_vector(ROWS, COLUMNS - 1, COLUMNS, MPI_INT, &pairs);
  MPI_Type_commit(&narrow);
  MPI_Type_commit(&pairs);
  MPI_Irecv(blank(turned, COUNT(turned)), ROWS, narrow, left, 0, WORLD, &requests[0]);
  MPI_Isend(fill(matrix, COUNT(matrix)), 1, pairs, right, 0, WORLD, &requests[1]);
  MPI_Type_free(&column);
  MPI_Type_free(&narrow);
  MPI_Type_free(&pairs);
  MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
  note_digest("transposed", turned, sizeof turned);
}

static void observe(void) {
  fill(out, CELLS);
  constructors();
  contents();
  records();
  transpose();
}
