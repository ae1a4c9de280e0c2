/* Collectives, and packing. The host plans and runs them, in scratch space that is lent here. */
#include "quickest.h"

/* Spares small blocking reductions an allocation. */
enum { STACK_SCRATCH = 1024 };

int run_collective(struct collective *collective, MPI_Request *request, const char *call) {
    char on_stack[STACK_SCRATCH];
    int mode = request ? NONBLOCKING : BLOCKING;
    collective->function = function_of(collective->op);
    if (!request)
        collective->scratch = on_stack, collective->scratch_size = sizeof on_stack;
    int answer = ASK(host(collective)(collective, mode, call));
    if (answer == NEEDS_SCRATCH) {
        NEED(collective->scratch = malloc(collective->scratch_size), NO_MEM);
        answer = ASK(host(collective)(collective, mode, call));
        /* A request's is freed when it completes. */
        if (answer < FIRST_HANDLE)
            free(collective->scratch);
    }
    return keep(answer, request);
}

int barrier(MPI_Comm comm, const char *call) { return run_collective(&(struct collective){BARRIER, comm}, NULL, call); }

int broadcast(MPI_Comm comm, int root, void *data, int bytes, const char *call) {
    struct collective collective = {BROADCAST, comm, root, .receive = even(data, bytes, MPI_BYTE)};
    return run_collective(&collective, NULL, call);
}

int all_gather(MPI_Comm comm, const void *own, int bytes, void *all, const char *call) {
    struct collective collective = {ALL_GATHER, comm, .send = even(own, bytes, MPI_BYTE),
                                    .receive = even(all, bytes, MPI_BYTE)};
    return run_collective(&collective, NULL, call);
}

int copy_locally(struct side from, struct side into, const char *call) {
    return run_collective(&(struct collective){LOCAL_COPY, MPI_COMM_SELF, .send = from, .receive = into}, NULL, call);
}

static int among_neighbours(struct collective *collective, MPI_Request *request, const char *call) {
    const struct comm *comm = find_comm(collective->comm);
    NEED(comm, COMM);
    const struct topology *topology = comm->topology;
    NEED(topology, TOPOLOGY);
    collective->sources = topology->values;
    collective->source_count = topology->lengths[0];
    collective->destinations = topology->values + topology->lengths[0];
    collective->destination_count = topology->lengths[1];
    collective->is_cartesian = topology->kind == MPI_CART;
    return run_collective(collective, request, call);
}

/* Defines a collective and its non-blocking form. The last arguments fill a `struct collective`. */
#define SPREAD(...) __VA_ARGS__
#define DEFINE_NONBLOCKING(run, name, parameters, ...)                                 \
    int MPI_##name(SPREAD parameters, MPI_Request *request) {                          \
        REQUIRE(comm, request, REQUEST);                                               \
        return RAISE(comm, run(&(struct collective){__VA_ARGS__}, request, __func__)); \
    }
#define DEFINE(run, name, nonblocking_name, parameters, ...)                        \
    int MPI_##name(SPREAD parameters) {                                             \
        return RAISE(comm, run(&(struct collective){__VA_ARGS__}, NULL, __func__)); \
    }                                                                               \
    DEFINE_NONBLOCKING(run, nonblocking_name, parameters, __VA_ARGS__)
#define COLLECTIVE(...) DEFINE(run_collective, __VA_ARGS__)
#define NEIGHBOURHOOD(name, ...) DEFINE(among_neighbours, Neighbor_##name, Ineighbor_##name, __VA_ARGS__)

/* Each side's parameters, and the fields that they fill. */
#define SEND const void *sendbuf, int sendcount, MPI_Datatype sendtype
#define SENT .send = even(sendbuf, sendcount, sendtype)
#define RECEIVE void *recvbuf, int recvcount, MPI_Datatype recvtype
#define RECEIVED .receive = even(recvbuf, recvcount, recvtype)
#define SEND_V const void *sendbuf, const int *sendcounts, const int *sdispls, MPI_Datatype sendtype
#define SENT_V .send = {VARIED, sendbuf, {.counts = sendcounts}, {sendtype}, sdispls}
#define RECEIVE_V void *recvbuf, const int *recvcounts, const int *rdispls, MPI_Datatype recvtype
#define RECEIVED_V .receive = {VARIED, recvbuf, {.counts = recvcounts}, {recvtype}, rdispls}
#define SEND_W(offset) const void *sendbuf, const int *sendcounts, const offset *sdispls, const MPI_Datatype *sendtypes
#define SENT_W .send = {TYPED, sendbuf, {.counts = sendcounts}, {.types = sendtypes}, sdispls}
#define RECEIVE_W(offset) void *recvbuf, const int *recvcounts, const offset *rdispls, const MPI_Datatype *recvtypes
#define RECEIVED_W .receive = {TYPED, recvbuf, {.counts = recvcounts}, {.types = recvtypes}, rdispls}
#define OPERANDS const void *sendbuf, void *recvbuf, int count, MPI_Datatype type, MPI_Op op
#define COMBINED .op = op, .send = even(sendbuf, count, type), .receive = even(recvbuf, count, type)

COLLECTIVE(Barrier, Ibarrier, (MPI_Comm comm), BARRIER, comm)
COLLECTIVE(Bcast, Ibcast, (RECEIVE, int root, MPI_Comm comm), BROADCAST, comm, root, RECEIVED)
COLLECTIVE(Gather, Igather, (SEND, RECEIVE, int root, MPI_Comm comm), GATHER, comm, root, SENT, RECEIVED)
COLLECTIVE(Gatherv, Igatherv, (SEND, RECEIVE_V, int root, MPI_Comm comm), GATHER, comm, root, SENT, RECEIVED_V)
COLLECTIVE(Scatter, Iscatter, (SEND, RECEIVE, int root, MPI_Comm comm), SCATTER, comm, root, SENT, RECEIVED)
COLLECTIVE(Scatterv, Iscatterv, (SEND_V, RECEIVE, int root, MPI_Comm comm), SCATTER, comm, root, SENT_V, RECEIVED)
COLLECTIVE(Allgather, Iallgather, (SEND, RECEIVE, MPI_Comm comm), ALL_GATHER, comm, SENT, RECEIVED)
COLLECTIVE(Allgatherv, Iallgatherv, (SEND, RECEIVE_V, MPI_Comm comm), ALL_GATHER, comm, SENT, RECEIVED_V)
COLLECTIVE(Alltoall, Ialltoall, (SEND, RECEIVE, MPI_Comm comm), ALL_TO_ALL, comm, SENT, RECEIVED)
COLLECTIVE(Alltoallv, Ialltoallv, (SEND_V, RECEIVE_V, MPI_Comm comm), ALL_TO_ALL, comm, SENT_V, RECEIVED_V)
COLLECTIVE(Alltoallw, Ialltoallw, (SEND_W(int), RECEIVE_W(int), MPI_Comm comm), ALL_TO_ALL, comm, SENT_W, RECEIVED_W)
COLLECTIVE(Reduce, Ireduce, (OPERANDS, int root, MPI_Comm comm), REDUCE, comm, root, COMBINED)
int MPI_Allreduce(OPERANDS, MPI_Comm comm) { return quick_Allreduce(sendbuf, recvbuf, count, type, op, comm); }
DEFINE_NONBLOCKING(run_collective, Iallreduce, (OPERANDS, MPI_Comm comm), ALL_REDUCE, comm, COMBINED)
COLLECTIVE(Scan, Iscan, (OPERANDS, MPI_Comm comm), SCAN, comm, COMBINED)
COLLECTIVE(Exscan, Iexscan, (OPERANDS, MPI_Comm comm), EXCLUSIVE_SCAN, comm, COMBINED)
COLLECTIVE(Reduce_scatter_block, Ireduce_scatter_block, (OPERANDS, MPI_Comm comm), REDUCE_SCATTER, comm, COMBINED)
COLLECTIVE(Reduce_scatter, Ireduce_scatter,
           (const void *sendbuf, void *recvbuf, const int *recvcounts, MPI_Datatype type, MPI_Op op, MPI_Comm comm),
           REDUCE_SCATTER, comm, .op = op, .send = even(sendbuf, 0, type),
           .receive = {VARIED, recvbuf, {.counts = recvcounts}, {type}})

NEIGHBOURHOOD(allgather, (SEND, RECEIVE, MPI_Comm comm), NEIGHBOUR_GATHER, comm, SENT, RECEIVED)
NEIGHBOURHOOD(allgatherv, (SEND, RECEIVE_V, MPI_Comm comm), NEIGHBOUR_GATHER, comm, SENT, RECEIVED_V)
NEIGHBOURHOOD(alltoall, (SEND, RECEIVE, MPI_Comm comm), NEIGHBOUR_EXCHANGE, comm, SENT, RECEIVED)
NEIGHBOURHOOD(alltoallv, (SEND_V, RECEIVE_V, MPI_Comm comm), NEIGHBOUR_EXCHANGE, comm, SENT_V, RECEIVED_V)
NEIGHBOURHOOD(alltoallw, (SEND_W(MPI_Aint), RECEIVE_W(MPI_Aint), MPI_Comm comm), NEIGHBOUR_EXCHANGE, comm, SENT_W,
              RECEIVED_W)

int MPI_Reduce_local(OPERANDS) {
    return RAISE(WORLD, run_collective(&(struct collective){LOCAL_REDUCE, MPI_COMM_SELF, COMBINED}, NULL, __func__));
}

int MPI_Pack_size(int count, MPI_Datatype type, MPI_Comm comm, int *size) {
    WITH_COMM(comm);
    REQUIRE(comm, size, ARG);
    return RAISE(comm, packed_size(count, type, size));
}

static int repack(struct side items, bool packs, const char *packed, int size, int *position, MPI_Comm comm,
                  const char *call) {
    int bytes;
    NEED(find_comm(comm), COMM);
    NEED(position && *position >= 0 && size >= 0, ARG);
    TRY(packed_size(items.count, items.type, &bytes));
    NEED(bytes <= size - *position, TRUNCATE);
    NEED(packed || bytes == 0, BUFFER);
    struct side place = even(packed + *position, bytes, MPI_PACKED);
    TRY(copy_locally(packs ? items : place, packs ? place : items, call));
    *position += bytes;
    return MPI_SUCCESS;
}

int MPI_Pack(const void *in, int count, MPI_Datatype type, void *out, int size, int *position, MPI_Comm comm) {
    return RAISE(comm, repack(even(in, count, type), true, out, size, position, comm, __func__));
}

int MPI_Unpack(const void *in, int size, int *position, void *out, int count, MPI_Datatype type, MPI_Comm comm) {
    return RAISE(comm, repack(even(out, count, type), false, in, size, position, comm, __func__));
}
