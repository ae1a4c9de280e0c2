/* A square grid cut into strips of rows, one for each MPI rank, that follows the world as it grows
 * and shrinks. Nothing computed here depends on where the cuts are.
 *
 * The world changes through the Elastic MPI calls. With a library that lacks them, it never does.
 */
#ifndef STRIPS_H
#define STRIPS_H

#include <mpi.h>

#include "sample.h"

enum { MOST_FIELDS = 12 };

struct strip {
  int size;         /* the whole grid has size x size cells */
  int rank, ranks;  /* in the world */
  int first, rows;  /* the rows that this rank owns */
  int cells;        /* rows * size */
  int above, below; /* the ranks that own the rows next to them */
  int fields;
  /* A value for each cell, row by row. A halo row lies before index 0, and one after the last. */
  double *field[MOST_FIELDS];
  /* Whatever else a rank must know to join in. It is the same on every rank. */
  void *common;
  int common_bytes;
};

/* Ranks beyond the number of rows own none. */
static inline int first_row(int size, int rank, int ranks) {
  int owners = ranks < size ? ranks : size;
  return rank < owners ? rank * size / owners : size;
}

/* Gives the strip its place in `world`, and zeroed fields. It is empty if there is no such world. */
static inline void lay_out(struct strip *s, MPI_Comm world) {
  s->first = s->rows = 0;
  if (world != MPI_COMM_NULL) {
    MPI_Comm_rank(world, &s->rank);
    MPI_Comm_size(world, &s->ranks);
    s->first = first_row(s->size, s->rank, s->ranks);
    s->rows = first_row(s->size, s->rank + 1, s->ranks) - s->first;
  }
  s->cells = s->rows * s->size;
  s->above = s->rows && s->first > 0 ? s->rank - 1 : MPI_PROC_NULL;
  s->below = s->rows && s->first + s->rows < s->size ? s->rank + 1 : MPI_PROC_NULL;
  for (int f = 0; f < s->fields; f++)
    s->field[f] = (double *)allocate(s->cells + 2 * s->size, sizeof(double)) + s->size;
}

static inline void free_fields(struct strip *s) {
  for (int f = 0; f < s->fields; f++)
    free(s->field[f] - s->size);
}

/* Fills a field's halo rows from the neighbours. Beyond the grid's edges they are left alone. */
static inline void exchange_halos(const struct strip *s, double *field) {
  int n = s->size;
  MPI_Request requests[4];
  MPI_Irecv(field - n, n, MPI_DOUBLE, s->above, 0, MPI_COMM_WORLD, &requests[0]);
  MPI_Irecv(field + s->cells, n, MPI_DOUBLE, s->below, 0, MPI_COMM_WORLD, &requests[1]);
  MPI_Isend(field, n, MPI_DOUBLE, s->above, 0, MPI_COMM_WORLD, &requests[2]);
  MPI_Isend(field + s->cells - n, n, MPI_DOUBLE, s->below, 0, MPI_COMM_WORLD, &requests[3]);
  MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);
}

/* The counts, and after them the displacements, for gathering `per_row` items from every row. */
static inline int *row_layout(const struct strip *s, int per_row) {
  int *counts = allocate(2 * s->ranks, sizeof *counts), *starts = counts + s->ranks;
  for (int rank = 0; rank < s->ranks; rank++) {
    starts[rank] = per_row * first_row(s->size, rank, s->ranks);
    counts[rank] = per_row * first_row(s->size, rank + 1, s->ranks) - starts[rank];
  }
  return counts;
}

/* Adds up `of_row` over the whole grid. MPI_Allreduce would round differently for each number of
 * ranks, so every rank gets all the rows' values and adds them in order. */
static inline double sum_rows(const struct strip *s, double of_row(const struct strip *, int row)) {
  double *values = allocate(s->size, sizeof *values), sum = 0;
  int *layout = row_layout(s, 1);
  for (int row = 0; row < s->rows; row++)
    values[s->first + row] = of_row(s, row);
  MPI_Allgatherv(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, values, layout, layout + s->ranks, MPI_DOUBLE,
                 MPI_COMM_WORLD);
  for (int y = 0; y < s->size; y++)
    sum += values[y];
  free(layout);
  free(values);
  return sum;
}

/* Rank 0 writes a picture of the grid. `paint` gives a cell's red, green and blue, from 0 to 1. */
static inline void write_picture(const struct strip *s, const char *path,
                                 void paint(const struct strip *, int cell, double colour[3])) {
  unsigned char *mine = allocate(s->cells + 1, 3);
  unsigned char *all = s->rank == 0 ? allocate(s->size * s->size, 3) : NULL;
  for (int i = 0; i < s->cells; i++) {
    double colour[3];
    paint(s, i, colour);
    for (int c = 0; c < 3; c++)
      mine[3 * i + c] = colour[c] > 1 ? 255 : colour[c] > 0 ? (unsigned char)(255 * colour[c]) : 0;
  }
  int *layout = row_layout(s, 3 * s->size);
  MPI_Gatherv(mine, 3 * s->cells, MPI_BYTE, all, layout, layout + s->ranks, MPI_BYTE, 0, MPI_COMM_WORLD);
  if (s->rank == 0) {
    FILE *file = fopen(path, "wb");
    if (file) {
      fprintf(file, "P6\n%d %d\n255\n", s->size, s->size);
      fwrite(all, 3, s->size * s->size, file);
    }
    if (!file || ferror(file) || fclose(file)) {
      perror(path);
      MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
    }
    printf("wrote %s\n", path);
  }
  free(layout);
  free(all);
  free(mine);
}

#ifdef MPI_ADAPT_TRUE

/* Which cells of the strip lie in `rows` rows from `first` on: how many, and from which index. */
static inline void overlap(const struct strip *s, int first, int rows, int *count, int *start) {
  int from = first > s->first ? first : s->first;
  int to = first + rows < s->first + s->rows ? first + rows : s->first + s->rows;
  *count = from < to ? (to - from) * s->size : 0;
  *start = from < to ? (from - s->first) * s->size : 0;
}

/* Sends every row from its old owner to its new one. */
static inline void move_rows(const struct strip *old, struct strip *s, MPI_Comm everyone) {
  int peers, mine[4] = {old->first, old->rows, s->first, s->rows};
  MPI_Comm_size(everyone, &peers);
  int(*theirs)[4] = allocate(peers, sizeof *theirs);
  MPI_Allgather(mine, 4, MPI_INT, theirs, 4, MPI_INT, everyone);
  int *give = allocate(2 * peers, sizeof *give), *take = allocate(2 * peers, sizeof *take);
  for (int peer = 0; peer < peers; peer++) {
    overlap(s, theirs[peer][0], theirs[peer][1], &take[peer], &take[peers + peer]);
    overlap(old, theirs[peer][2], theirs[peer][3], &give[peer], &give[peers + peer]);
  }
  for (int f = 0; f < s->fields; f++)
    MPI_Alltoallv(old->field[f], give, give + peers, MPI_DOUBLE, s->field[f], take, take + peers,
                  MPI_DOUBLE, everyone);
  free(take);
  free(give);
  free(theirs);
}

/* Cuts the grid anew for the world to come. A rank that leaves does not return. */
static inline void change_world(struct strip *s) {
  MPI_Comm intercomm, new_world;
  int staying, leaving, joining;
  MPI_Comm_adapt_begin(&intercomm, &new_world, &staying, &leaving, &joining);
  /* The larger of the two worlds holds every giver and every taker. */
  MPI_Comm everyone = joining ? new_world : MPI_COMM_WORLD;
  MPI_Bcast(s->common, s->common_bytes, MPI_BYTE, 0, everyone);
  struct strip old = *s;
  lay_out(s, new_world);
  move_rows(&old, s, everyone);
  free_fields(&old);
  MPI_Comm_adapt_commit();
  for (int f = 0; f < s->fields; f++)
    exchange_halos(s, s->field[f]);
  if (s->rank == 0)
    fprintf(stderr, "going on with %d ranks instead of %d\n", s->ranks, staying + leaving);
}

/* Call it between steps, on every rank. The fields may move. */
static inline void follow_world(struct strip *s) {
  int pending, status;
  MPI_Info info;
  MPI_Probe_adapt(&pending, &status, &info);
  if (pending == MPI_ADAPT_TRUE)
    change_world(s);
}

/* Starts MPI, given the strip's size, fields and common. Returns true if the fields are still to be
 * filled. Otherwise this rank has joined a running world, and goes on as from follow_world. */
static inline int start_strip(struct strip *s, int *argc, char ***argv) {
  int status;
  MPI_Init_adapt(argc, argv, &status);
  int joining = status == MPI_ADAPT_STATUS_JOINING;
  lay_out(s, joining ? MPI_COMM_NULL : MPI_COMM_WORLD);
  if (joining)
    change_world(s);
  return !joining;
}

#else

static inline void follow_world(struct strip *s) { (void)s; }

static inline int start_strip(struct strip *s, int *argc, char ***argv) {
  MPI_Init(argc, argv);
  lay_out(s, MPI_COMM_WORLD);
  return 1;
}

#endif
#endif
