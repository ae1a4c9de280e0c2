/* Cartesian and graph topologies, and the collectives over their neighbours. */
#include "observe.h"

static void shapes(void) {
  const int cases[][4] = {{12, 0, 0, 0}, {7, 0, 0, 0}, {64, 0, 0, 0}, {30, 0, 5, 0}, {1, 0, 0, 0}, {24, 0, 0, 1}};
  for (int i = 0; i < COUNT(cases); i++) {
    int shape[3] = {cases[i][1], cases[i][2], cases[i][3]};
    MPI_Dims_create(cases[i][0], 3, shape);
    note_ints("shape", shape, 3);
  }
}

static void note_kind(MPI_Comm comm) {
  int kind;
  MPI_Topo_test(comm, &kind);
  note("kind: %s", kind == MPI_CART ? "cartesian" : kind == MPI_GRAPH ? "graph"
                   : kind == MPI_DIST_GRAPH ? "distributed graph" : "none");
}

/* Every neighbourhood collective, with `sources` neighbours to hear from. */
static void talk(MPI_Comm comm, int sources) {
  int out[2 * MOST_RANKS], in[2 * MOST_RANKS], ones[MOST_RANKS], places[MOST_RANKS];
  MPI_Aint bytes[MOST_RANKS];
  MPI_Datatype types[MOST_RANKS];
  MPI_Request request;
  for (int i = 0; i < MOST_RANKS; i++) {
    ones[i] = 1;
    places[i] = 2 * i + 1;
    bytes[i] = 2 * i * sizeof(int);
    types[i] = MPI_INT;
  }
  note_kind(comm);
  fill(out, COUNT(out));
  MPI_Neighbor_allgather(out, 2, MPI_INT, blank(in, COUNT(in)), 2, MPI_INT, comm);
  note_ints("allgather", in, 2 * sources);
  MPI_Neighbor_allgatherv(out, 1, MPI_INT, blank(in, COUNT(in)), ones, places, MPI_INT, comm);
  note_ints("allgatherv", in, 2 * sources);
  MPI_Neighbor_alltoall(out, 2, MPI_INT, blank(in, COUNT(in)), 2, MPI_INT, comm);
  note_ints("alltoall", in, 2 * sources);
  MPI_Ineighbor_alltoallv(out, ones, places, MPI_INT, blank(in, COUNT(in)), ones, places, MPI_INT, comm, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  note_ints("ialltoallv", in, 2 * sources);
  MPI_Neighbor_alltoallw(out, ones, bytes, types, blank(in, COUNT(in)), ones, bytes, types, comm);
  note_ints("alltoallw", in, 2 * sources);
}

static void describe_grid(MPI_Comm grid) {
  int axes, facts[3][2], mine, moves[2];
  MPI_Cartdim_get(grid, &axes);
  MPI_Comm_rank(grid, &mine);
  MPI_Cart_get(grid, axes, facts[0], facts[1], facts[2]);
  for (int axis = 0; axis < axes; axis++) {
    note("rank %d, axis %d: %d long, periodic %d, at %d", mine, axis, facts[0][axis], facts[1][axis],
         facts[2][axis]);
    for (int distance = -1; distance < 5; distance += 2) {
      MPI_Cart_shift(grid, axis, distance, &moves[0], &moves[1]);
      note_ranks("shift", moves, 2);
    }
  }
}

static void grids(void) {
  /* Libraries differ over a periodic axis of two, where both neighbours are one rank. */
  int shape[2] = {size / 2, 2}, periodic[2] = {size / 2 > 2, 0}, place[2], found;
  MPI_Comm grid, copy, line;
  note_kind(WORLD);
  MPI_Cart_create(WORLD, 2, shape, periodic, 0, &grid);
  if (grid == MPI_COMM_NULL) {
    note("outside the grid");
    return;
  }
  MPI_Comm_dup(grid, &copy);
  MPI_Comm_free(&grid);
  describe_grid(copy);
  MPI_Cart_coords(copy, 3, 2, place);
  note_ints("rank 3 is at", place, 2);
  place[0] = periodic[0] ? -1 : 0;
  MPI_Cart_rank(copy, place, &found);
  note("found rank %d", found);
  talk(copy, 4);
  for (int axis = 0; axis < 2; axis++) {
    int kept[2] = {axis == 0, axis == 1}, sum;
    MPI_Cart_sub(copy, kept, &line);
    describe_grid(line);
    MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, line);
    note("the line adds up to %d", sum);
    MPI_Comm_free(&line);
  }
  MPI_Comm_free(&copy);
}

static void graph(void) {
  int ends[] = {3, 5, 7, 8}, edges[] = {3, 1, 2, 0, 2, 1, 0, 0}, nodes, count, neighbours[3];
  MPI_Comm comm;
  MPI_Graph_create(WORLD, 4, ends, edges, 0, &comm);
  if (comm == MPI_COMM_NULL) {
    note("outside the graph");
    return;
  }
  MPI_Graphdims_get(comm, &nodes, &count);
  MPI_Graph_get(comm, nodes, count, blank(ends, 4), blank(edges, 8));
  note_ints("ends", ends, nodes);
  note_ints("edges", edges, count);
  MPI_Graph_neighbors_count(comm, rank, &count);
  MPI_Graph_neighbors(comm, rank, count, neighbours);
  note_ints("neighbours", neighbours, count);
  talk(comm, count);
  MPI_Comm_free(&comm);
}

static void distributed_graphs(void) {
  int sources[2] = {left, (rank + size - 2) % size}, targets[2] = {(rank + 2) % size, right};
  int in_weights[2] = {1, 2}, out_weights[2] = {2, 1}, degrees[3];
  MPI_Comm comm;
  MPI_Dist_graph_create_adjacent(WORLD, 2, sources, in_weights, 2, targets, out_weights, MPI_INFO_NULL, 0, &comm);
  MPI_Dist_graph_neighbors_count(comm, &degrees[0], &degrees[1], &degrees[2]);
  note_ints("degrees", degrees, 3);
  MPI_Dist_graph_neighbors(comm, 2, blank(sources, 2), blank(in_weights, 2), 2, blank(targets, 2),
                           blank(out_weights, 2));
  note("from %d and %d, to %d and %d, weighing %d and %d", sources[0], sources[1], targets[0], targets[1],
       in_weights[1], out_weights[1]);
  talk(comm, 2);
  MPI_Comm_free(&comm);

  /* Each rank declares an edge between two others. */
  int one = 1, weight = 10 + rank;
  MPI_Dist_graph_create(WORLD, 1, &left, &one, &right, &weight, MPI_INFO_NULL, 0, &comm);
  MPI_Dist_graph_neighbors(comm, 1, sources, in_weights, 1, targets, out_weights);
  note("from %d weighing %d, to %d weighing %d", sources[0], in_weights[0], targets[0], out_weights[0]);
  talk(comm, 1);
  MPI_Comm_free(&comm);
}

static void observe(void) {
  shapes();
  grids();
  graph();
  distributed_graphs();
}
