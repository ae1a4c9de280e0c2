// ranks: 7
#include "mpi_check.h"

#define ARE(values, ...) !memcmp(values, (int[]){__VA_ARGS__}, sizeof((int[]){__VA_ARGS__}))

static void dimensions(void) {
    int dims[][3] = {{0, 0, 0}, {0, 3, 0}, {0, 0, 1}, {0, 0, 0}};
    const int nodes[] = {24, 60, 72, 7};
    for (int index = 0; index < COUNT(nodes); index++)
        MPI_Dims_create(nodes[index], 3, dims[index]);
    CHECK(ARE(dims, 4, 3, 2, 5, 3, 4, 9, 8, 1, 7, 1, 1));
}

/* In the second dimension, both neighbours are the same rank. */
static void grid(void) {
    MPI_Comm grid, row;
    MPI_Cart_create(WORLD, 2, (int[]){3, 2}, (int[]){0, 1}, 0, &grid);
    CHECK((grid == MPI_COMM_NULL) == (rank == 6));
    if (rank == 6)
        return;
    int dims[2], periods[2], coords[2], kind, found, up, down, in[4] = {-1, -1, -1, -1};
    MPI_Topo_test(grid, &kind);
    MPI_Cart_get(grid, 2, dims, periods, coords);
    CHECK(kind == MPI_CART && ARE(dims, 3, 2) && ARE(periods, 0, 1) && ARE(coords, rank / 2, rank % 2));
    MPI_Cart_coords(grid, 5, 2, coords);
    MPI_Cart_rank(grid, (int[]){1, -3}, &found);
    CHECK(ARE(coords, 2, 1) && found == 3);
    MPI_Cart_shift(grid, 0, 1, &up, &down);
    CHECK(up == (rank < 2 ? MPI_PROC_NULL : rank - 2) && down == (rank > 3 ? MPI_PROC_NULL : rank + 2));

    MPI_Neighbor_allgather(&rank, 1, MPI_INT, in, 1, MPI_INT, grid);
    CHECK(ARE(in, rank < 2 ? -1 : up, rank > 3 ? -1 : down, rank ^ 1, rank ^ 1));
    MPI_Neighbor_alltoall((int[]){0, 1, 2, 3}, 1, MPI_INT, in, 1, MPI_INT, grid);
    CHECK(ARE(in, rank < 2 ? -1 : 1, rank > 3 ? -1 : 0, 3, 2));

    MPI_Cart_sub(grid, (int[]){1, 0}, &row);
    MPI_Cartdim_get(row, &found);
    MPI_Allgather(&rank, 1, MPI_INT, in, 1, MPI_INT, row);
    CHECK(found == 1 && ARE(in, rank % 2, rank % 2 + 2, rank % 2 + 4));
    MPI_Comm_free(&row), MPI_Comm_free(&grid);
}

static void star(void) {
    int index[] = {6, 7, 8, 9, 10, 11, 12}, edges[12] = {6, 5, 4, 3, 2, 1}, in[12], nodes, count;
    MPI_Comm star, copy;
    MPI_Graph_create(WORLD, size, index, edges, 0, &star);
    MPI_Comm_dup(star, &copy);
    MPI_Graphdims_get(copy, &nodes, &count);
    CHECK(nodes == 7 && count == 12);
    MPI_Graph_neighbors_count(copy, 0, &count);
    MPI_Graph_neighbors(copy, 0, count, in);
    CHECK(count == 6 && ARE(in, 6, 5, 4, 3, 2, 1));
    MPI_Request request;
    MPI_Ineighbor_allgatherv(&rank, 1, MPI_INT, in, (int[]){1, 1, 1, 1, 1, 1}, (int[]){5, 4, 3, 2, 1, 0}, MPI_INT, copy,
                             &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    CHECK(rank ? in[5] == 0 : ARE(in, 1, 2, 3, 4, 5, 6));
    MPI_Comm_free(&star), MPI_Comm_free(&copy);
}

/* The same ring twice: from each rank's own edges, and from each naming that of the next. */
static void rings(void) {
    MPI_Comm ring;
    for (int way = 0; way < 2; way++) {
        int after_next = (next + 1) % size, degrees[3], ends[4], value;
        if (way == 0)
            MPI_Dist_graph_create_adjacent(WORLD, 1, &previous, &previous, 1, &next, &rank, MPI_INFO_NULL, 0, &ring);
        else
            MPI_Dist_graph_create(WORLD, 1, &next, (int[]){1}, &after_next, &next, MPI_INFO_NULL, 0, &ring);
        MPI_Dist_graph_neighbors_count(ring, &degrees[0], &degrees[1], &degrees[2]);
        MPI_Dist_graph_neighbors(ring, 1, &ends[0], &ends[1], 1, &ends[2], &ends[3]);
        CHECK(ARE(degrees, 1, 1, 1) && ARE(ends, previous, previous, next, rank));
        MPI_Datatype type = MPI_INT;
        int one = 1;
        if (way == 0)
            MPI_Neighbor_alltoallv(ends, &one, (int[]){3}, type, &value, &one, (int[]){0}, type, ring);
        else
            MPI_Neighbor_alltoallw(ends, &one, (MPI_Aint[]){12}, &type, &value, &one, (MPI_Aint[]){0}, &type, ring);
        CHECK(value == previous);
        MPI_Comm_free(&ring);
    }
}

RUN(10, dimensions, grid, star, rings)
