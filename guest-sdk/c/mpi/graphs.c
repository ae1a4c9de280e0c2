/* Graph and distributed graph topologies. */
#include "topology.h"

static int check_ranks(const int *ranks, int count, int size) {
    NEED(count == 0 || (count > 0 && ranks), ARG);
    for (int index = 0; index < count; index++)
        NEED(ranks[index] >= 0 && ranks[index] < size, RANK);
    return MPI_SUCCESS;
}

static int first_edge(const int *index, int node) { return node > 0 ? index[node - 1] : 0; }

static int check_graph(const struct comm *comm, int nodes, const int *index, const int *edges) {
    NEED(!comm->remote, COMM);
    NEED(nodes == 0 || (nodes > 0 && index), ARG);
    NEED(nodes <= comm->local->size, TOPOLOGY);
    for (int node = 0; node < nodes; node++)
        NEED(index[node] >= first_edge(index, node), ARG);
    return check_ranks(edges, first_edge(index, nodes), nodes);
}

int MPI_Graph_create(MPI_Comm comm, int nodes, const int *index, const int *edges, int reorder, MPI_Comm *newcomm) {
    WITH_COMM(comm);
    TRY_OR_RAISE(comm, check_graph(self, nodes, index, edges) ?: take_first(self, nodes, newcomm));
    if (!*newcomm)
        return MPI_SUCCESS;
    int first = first_edge(index, self->rank), degree = index[self->rank] - first;
    const int lengths[] = {degree, degree, nodes, index[nodes - 1]};
    const int *arrays[] = {edges + first, edges + first, index, edges};
    return RAISE(comm, set_topology(*newcomm, MPI_GRAPH, lengths, arrays));
}

int MPI_Graph_map(MPI_Comm comm, int nodes, const int *index, const int *edges, int *rank) {
    WITH_COMM(comm);
    REQUIRE(comm, rank, ARG);
    *rank = self->rank < nodes ? self->rank : MPI_UNDEFINED;
    return RAISE(comm, check_graph(self, nodes, index, edges));
}

int MPI_Graphdims_get(MPI_Comm comm, int *nodes, int *edges) {
    WITH_TOPOLOGY(comm, MPI_GRAPH);
    REQUIRE(comm, nodes && edges, ARG);
    *nodes = topology->lengths[INDEX];
    *edges = topology->lengths[EDGES];
    return MPI_SUCCESS;
}

int MPI_Graph_get(MPI_Comm comm, int maxindex, int maxedges, int *index, int *edges) {
    WITH_TOPOLOGY(comm, MPI_GRAPH);
    return RAISE(comm, copy_out(topology, INDEX, maxindex, index) ?: copy_out(topology, EDGES, maxedges, edges));
}

int MPI_Graph_neighbors_count(MPI_Comm comm, int rank, int *count) {
    WITH_TOPOLOGY(comm, MPI_GRAPH);
    REQUIRE(comm, rank >= 0 && rank < self->local->size, RANK);
    ANSWER(comm, count, array_of(topology, INDEX)[rank] - first_edge(array_of(topology, INDEX), rank));
}

int MPI_Graph_neighbors(MPI_Comm comm, int rank, int most, int *neighbors) {
    WITH_TOPOLOGY(comm, MPI_GRAPH);
    REQUIRE(comm, rank >= 0 && rank < self->local->size, RANK);
    REQUIRE(comm, most == 0 || (most > 0 && neighbors), ARG);
    const int *index = array_of(topology, INDEX);
    for (int edge = first_edge(index, rank); edge < index[rank] && most-- > 0; edge++)
        *neighbors++ = array_of(topology, EDGES)[edge];
    return MPI_SUCCESS;
}

static int check_weights(const int *weights, int count) {
    if (weights == MPI_UNWEIGHTED || count == 0)
        return MPI_SUCCESS;
    NEED(weights && weights != MPI_WEIGHTS_EMPTY, ARG);
    for (int index = 0; index < count; index++)
        NEED(weights[index] >= 0, ARG);
    return MPI_SUCCESS;
}

/* `arrays` are the sources, the destinations, and the weights of each. */
static int distribute(struct comm *parent, int indegree, int outdegree, const int *const arrays[4], bool is_weighted,
                      MPI_Comm *result) {
    TRY(take_first(parent, parent->local->size, result));
    const int lengths[] = {indegree, outdegree, is_weighted ? indegree : 0, is_weighted ? outdegree : 0};
    const int *kept[] = {arrays[0], arrays[1], lengths[2] ? arrays[2] : NULL, lengths[3] ? arrays[3] : NULL};
    TRY(set_topology(*result, MPI_DIST_GRAPH, lengths, kept));
    find_comm(*result)->topology->is_weighted = is_weighted;
    return MPI_SUCCESS;
}

int MPI_Dist_graph_create_adjacent(MPI_Comm comm, int indegree, const int *sources, const int *sourceweights,
                                   int outdegree, const int *dests, const int *destweights, MPI_Info info, int reorder,
                                   MPI_Comm *newcomm) {
    WITH_COMM(comm);
    REQUIRE(comm, !self->remote, COMM);
    REQUIRE(comm, is_info_or_null(info), INFO);
    int size = self->local->size;
    TRY_OR_RAISE(comm, check_ranks(sources, indegree, size) ?: check_ranks(dests, outdegree, size));
    TRY_OR_RAISE(comm, check_weights(sourceweights, indegree) ?: check_weights(destweights, outdegree));
    bool is_weighted = sourceweights != MPI_UNWEIGHTED && destweights != MPI_UNWEIGHTED;
    const int *arrays[] = {sources, dests, sourceweights, destweights};
    return RAISE(comm, distribute(self, indegree, outdegree, arrays, is_weighted, newcomm));
}

/* One end of an edge, as its owner is told of it. `side` is SOURCES or DESTINATIONS. */
struct end {
    int side, neighbour, weight;
};

static int accumulate_offsets(const int *counts, int *offsets, int size) {
    int total = 0;
    for (int rank = 0; rank < size; total += counts[rank++])
        offsets[rank] = total;
    return total;
}

/* Sends `ends[i]` to `owners[i]`, and returns those of this rank. */
static int route(struct comm *comm, const struct end *ends, const int *owners, int count, struct end **own,
                 int *own_count, const char *call) {
    int size = comm->local->size;
    TEMPORARY int *table = allocate(4 * size, sizeof(int));
    TEMPORARY char *sorted = allocate(count, sizeof *ends);
    NEED(table && sorted, NO_MEM);
    int *sent = table, *sent_at = table + size, *received = table + 2 * size, *received_at = table + 3 * size;
    for (int index = 0; index < count; index++)
        sent[owners[index]] += sizeof *ends;
    accumulate_offsets(sent, sent_at, size);
    for (int index = 0; index < count; received[owners[index++]] += sizeof *ends)
        memcpy(sorted + sent_at[owners[index]] + received[owners[index]], &ends[index], sizeof *ends);

    struct collective counts = {ALL_TO_ALL, comm->object.handle, .send = even(sent, 1, MPI_INT),
                                .receive = even(received, 1, MPI_INT)};
    TRY(run_collective(&counts, NULL, call));
    *own_count = accumulate_offsets(received, received_at, size) / sizeof *ends;
    NEED(*own = allocate(*own_count, sizeof *ends), NO_MEM);
    struct collective edges = {ALL_TO_ALL, comm->object.handle,
                               .send = {VARIED, sorted, {.counts = sent}, {MPI_BYTE}, sent_at},
                               .receive = {VARIED, *own, {.counts = received}, {MPI_BYTE}, received_at}};
    return run_collective(&edges, NULL, call);
}

static int assemble(struct comm *parent, int count, const int *sources, const int *degrees, const int *dests,
                    const int *weights, MPI_Comm *result, const char *call) {
    int size = parent->local->size, edges = 0;
    TRY(check_ranks(sources, count, size));
    for (int node = 0; node < count; node++)
        NEED(degrees && degrees[node] >= 0 && !__builtin_add_overflow(edges, degrees[node], &edges), ARG);
    TRY(check_ranks(dests, edges, size) ?: check_weights(weights, edges));
    TEMPORARY struct end *ends = allocate(2 * (int64_t)edges, sizeof *ends), *own = NULL;
    TEMPORARY int *owners = allocate(2 * (int64_t)edges, sizeof(int));
    NEED(ends && owners, NO_MEM);
    for (int node = 0, edge = 0; node < count; node++) {
        for (int last = edge + degrees[node]; edge < last; edge++) {
            int weight = weights == MPI_UNWEIGHTED ? 0 : weights[edge];
            ends[2 * edge] = (struct end){DESTINATIONS, owners[2 * edge + 1] = dests[edge], weight};
            ends[2 * edge + 1] = (struct end){SOURCES, owners[2 * edge] = sources[node], weight};
        }
    }
    int own_count, degree[2] = {0, 0};
    TRY(route(parent, ends, owners, 2 * edges, &own, &own_count, call));
    TEMPORARY int *values = allocate(4 * (int64_t)own_count, sizeof(int));
    NEED(values, NO_MEM);
    for (const struct end *end = own; end < own + own_count; end++) {
        values[end->side * own_count + degree[end->side]] = end->neighbour;
        values[(SOURCE_WEIGHTS + end->side) * own_count + degree[end->side]++] = end->weight;
    }
    const int *arrays[] = {values, values + own_count, values + 2 * own_count, values + 3 * own_count};
    return distribute(parent, degree[SOURCES], degree[DESTINATIONS], arrays, weights != MPI_UNWEIGHTED, result);
}

int MPI_Dist_graph_create(MPI_Comm comm, int count, const int *sources, const int *degrees, const int *dests,
                          const int *weights, MPI_Info info, int reorder, MPI_Comm *newcomm) {
    WITH_COMM(comm);
    REQUIRE(comm, !self->remote, COMM);
    REQUIRE(comm, is_info_or_null(info), INFO);
    return RAISE(comm, assemble(self, count, sources, degrees, dests, weights, newcomm, __func__));
}

int MPI_Dist_graph_neighbors_count(MPI_Comm comm, int *indegree, int *outdegree, int *weighted) {
    WITH_TOPOLOGY(comm, MPI_DIST_GRAPH);
    REQUIRE(comm, indegree && outdegree && weighted, ARG);
    *indegree = topology->lengths[SOURCES];
    *outdegree = topology->lengths[DESTINATIONS];
    *weighted = topology->is_weighted;
    return MPI_SUCCESS;
}

static int list_side(struct topology *graph, int side, int room, int *ranks, int *weights) {
    TRY(copy_out(graph, side, room, ranks));
    if (weights == MPI_UNWEIGHTED || weights == MPI_WEIGHTS_EMPTY)
        return MPI_SUCCESS;
    return copy_out(graph, SOURCE_WEIGHTS + side, room, weights);
}

int MPI_Dist_graph_neighbors(MPI_Comm comm, int maxindegree, int *sources, int *sourceweights, int maxoutdegree,
                             int *dests, int *destweights) {
    WITH_TOPOLOGY(comm, MPI_DIST_GRAPH);
    return RAISE(comm, list_side(topology, SOURCES, maxindegree, sources, sourceweights)
                           ?: list_side(topology, DESTINATIONS, maxoutdegree, dests, destweights));
}
