/* Cartesian topologies. */
#include "topology.h"

/* No int has more. */
enum { MOST_DIVISORS = 1600, MOST_FACTORS = 31 };

int MPI_Topo_test(MPI_Comm comm, int *kind) {
    WITH_COMM(comm);
    ANSWER(comm, kind, self->topology ? self->topology->kind : MPI_UNDEFINED);
}

/* Finds `count` factors in falling order, none above `largest`, each as small as it can be. */
static bool factorize(int product, int count, int largest, const int *divisors, int *factors) {
    if (count == 0)
        return product == 1;
    for (const int *divisor = divisors; *divisor && *divisor <= largest; divisor++) {
        int64_t reach = 1;
        for (int power = 0; power < count && reach < product; power++)
            reach *= *divisor;
        if (reach >= product && product % *divisor == 0 &&
            factorize(product / *divisor, count - 1, *divisor, divisors, factors + 1)) {
            *factors = *divisor;
            return true;
        }
    }
    return false;
}

int MPI_Dims_create(int nodes, int ndims, int *dims) {
    REQUIRE(WORLD, nodes > 0 && ndims >= 0 && (dims || ndims == 0), DIMS);
    int open = 0;
    for (int dim = 0; dim < ndims; dim++) {
        REQUIRE(WORLD, dims[dim] == 0 || (dims[dim] > 0 && nodes % dims[dim] == 0), DIMS);
        open += dims[dim] == 0;
        nodes /= dims[dim] ?: 1;
    }
    int divisors[MOST_DIVISORS + 1] = {0}, count = 0, factors[MOST_FACTORS];
    for (int divisor = 1; divisor <= nodes / divisor; divisor++)
        if (nodes % divisor == 0)
            divisors[count++] = divisor;
    for (int small = count - 1; small >= 0; small--)
        if (nodes / divisors[small] != divisors[small])
            divisors[count++] = nodes / divisors[small];
    REQUIRE(WORLD, factorize(nodes, open < MOST_FACTORS ? open : MOST_FACTORS, nodes, divisors, factors), DIMS);
    for (int dim = 0, next = 0; dim < ndims; dim++)
        if (dims[dim] == 0)
            dims[dim] = next < MOST_FACTORS ? factors[next++] : 1;
    return MPI_SUCCESS;
}

/* How far apart the ranks are of neighbours in one dimension. */
static int stride_of(struct topology *grid, int dim) {
    int stride = 1;
    while (++dim < grid->lengths[DIMS])
        stride *= array_of(grid, DIMS)[dim];
    return stride;
}

static int coordinate_of(struct topology *grid, int rank, int dim) {
    return rank / stride_of(grid, dim) % array_of(grid, DIMS)[dim];
}

/* The coordinate within the grid, or MPI_PROC_NULL if it is beyond an edge. */
static int wrap(struct topology *grid, int dim, int64_t coordinate) {
    int size = array_of(grid, DIMS)[dim];
    if (array_of(grid, PERIODS)[dim])
        return (coordinate % size + size) % size;
    return coordinate >= 0 && coordinate < size ? coordinate : MPI_PROC_NULL;
}

static int shifted(struct topology *grid, int rank, int dim, int64_t distance) {
    int from = coordinate_of(grid, rank, dim), to = wrap(grid, dim, from + distance);
    return to == MPI_PROC_NULL ? to : rank + (to - from) * stride_of(grid, dim);
}

static int set_grid(MPI_Comm comm, int ndims, const int *dims, const int *periods) {
    TRY(set_topology(comm, MPI_CART, (int[]){2 * ndims, 2 * ndims, ndims, ndims},
                     (const int *[]){NULL, NULL, dims, NULL}));
    struct topology *grid = find_comm(comm)->topology;
    for (int dim = 0; dim < ndims; dim++)
        array_of(grid, PERIODS)[dim] = periods[dim] != 0;
    for (int side = 0; side < 2 * ndims; side++) {
        int neighbour = shifted(grid, find_comm(comm)->rank, side / 2, side % 2 ? 1 : -1);
        array_of(grid, SOURCES)[side] = array_of(grid, DESTINATIONS)[side] = neighbour;
    }
    return MPI_SUCCESS;
}

static int count_nodes(const struct comm *comm, int ndims, const int *dims, const int *periods, int *nodes) {
    NEED(!comm->remote, COMM);
    NEED(ndims == 0 || (ndims > 0 && ndims <= INT_MAX / 2 && dims && periods), DIMS);
    *nodes = 1;
    for (int dim = 0; dim < ndims; dim++) {
        NEED(dims[dim] > 0, DIMS);
        NEED(!__builtin_mul_overflow(*nodes, dims[dim], nodes) && *nodes <= comm->local->size, TOPOLOGY);
    }
    return MPI_SUCCESS;
}

int MPI_Cart_create(MPI_Comm comm, int ndims, const int *dims, const int *periods, int reorder, MPI_Comm *newcomm) {
    WITH_COMM(comm);
    int nodes;
    TRY_OR_RAISE(comm, count_nodes(self, ndims, dims, periods, &nodes) ?: take_first(self, nodes, newcomm));
    return *newcomm ? RAISE(comm, set_grid(*newcomm, ndims, dims, periods)) : MPI_SUCCESS;
}

int MPI_Cart_map(MPI_Comm comm, int ndims, const int *dims, const int *periods, int *rank) {
    WITH_COMM(comm);
    REQUIRE(comm, rank, ARG);
    int nodes;
    TRY_OR_RAISE(comm, count_nodes(self, ndims, dims, periods, &nodes));
    *rank = self->rank < nodes ? self->rank : MPI_UNDEFINED;
    return MPI_SUCCESS;
}

int MPI_Cart_sub(MPI_Comm comm, const int *remain, MPI_Comm *newcomm) {
    WITH_TOPOLOGY(comm, MPI_CART);
    int ndims = topology->lengths[DIMS], kept = 0, color = 0;
    REQUIRE(comm, newcomm && (remain || ndims == 0), ARG);
    TEMPORARY int *dims = allocate(ndims, sizeof(int)), *periods = allocate(ndims, sizeof(int));
    REQUIRE(comm, dims && periods, NO_MEM);
    for (int dim = 0; dim < ndims; dim++) {
        if (remain[dim]) {
            dims[kept] = array_of(topology, DIMS)[dim];
            periods[kept++] = array_of(topology, PERIODS)[dim];
        } else {
            color += coordinate_of(topology, self->rank, dim) * stride_of(topology, dim);
        }
    }
    *newcomm = MPI_COMM_NULL;
    return RAISE(comm, split_comm(self, color, 0, newcomm, __func__) ?: set_grid(*newcomm, kept, dims, periods));
}

int MPI_Cartdim_get(MPI_Comm comm, int *ndims) {
    WITH_TOPOLOGY(comm, MPI_CART);
    ANSWER(comm, ndims, topology->lengths[DIMS]);
}

static int locate(struct topology *grid, int rank, int maxdims, int *coords) {
    int ndims = grid->lengths[DIMS];
    NEED(maxdims >= 0 && (coords || ndims == 0), ARG);
    for (int dim = 0; dim < ndims && dim < maxdims; dim++)
        coords[dim] = coordinate_of(grid, rank, dim);
    return MPI_SUCCESS;
}

int MPI_Cart_get(MPI_Comm comm, int maxdims, int *dims, int *periods, int *coords) {
    WITH_TOPOLOGY(comm, MPI_CART);
    return RAISE(comm, copy_out(topology, DIMS, maxdims, dims) ?: copy_out(topology, PERIODS, maxdims, periods)
                                                               ?: locate(topology, self->rank, maxdims, coords));
}

int MPI_Cart_coords(MPI_Comm comm, int rank, int maxdims, int *coords) {
    WITH_TOPOLOGY(comm, MPI_CART);
    REQUIRE(comm, rank >= 0 && rank < self->local->size, RANK);
    return RAISE(comm, locate(topology, rank, maxdims, coords));
}

int MPI_Cart_rank(MPI_Comm comm, const int *coords, int *rank) {
    WITH_TOPOLOGY(comm, MPI_CART);
    REQUIRE(comm, rank && (coords || topology->lengths[DIMS] == 0), ARG);
    int found = 0;
    for (int dim = 0; dim < topology->lengths[DIMS]; dim++) {
        int coordinate = wrap(topology, dim, coords[dim]);
        REQUIRE(comm, coordinate != MPI_PROC_NULL, ARG);
        found += coordinate * stride_of(topology, dim);
    }
    *rank = found;
    return MPI_SUCCESS;
}

int MPI_Cart_shift(MPI_Comm comm, int direction, int disp, int *source, int *dest) {
    WITH_TOPOLOGY(comm, MPI_CART);
    REQUIRE(comm, direction >= 0 && direction < topology->lengths[DIMS], DIMS);
    REQUIRE(comm, source && dest, ARG);
    *source = shifted(topology, self->rank, direction, -(int64_t)disp);
    *dest = shifted(topology, self->rank, direction, disp);
    return MPI_SUCCESS;
}
