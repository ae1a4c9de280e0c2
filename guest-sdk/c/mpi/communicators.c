/* Communicators: their life, and questions about them.
 *
 * A new communicator's context is a 63-bit hash of its parent's and of how many were derived from
 * that before. So members agree on it without a message, also when threads make several at once.
 * Groups that are made together share a context, which is harmless, since they share no member. */
#include "library.h"

/* The finalizer of SplitMix64. */
static uint64_t scramble(uint64_t bits) {
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return bits ^ bits >> 31;
}

uint64_t mix(uint64_t context, uint64_t value) { return scramble(scramble(context) + value); }

static int define(struct comm *comm, uint64_t context, struct group *local, struct group *remote) {
    NEED(local, NO_MEM);
    TRY(host(define_comm)(comm->object.handle, context, local->ranks, local->size, remote ? remote->ranks : NULL,
                          remote ? remote->size : 0));
    retain(&local->users);
    if (remote)
        retain(&remote->users);
    release_group(comm->local);
    comm->context = context;
    comm->derivations = 0;
    comm->rank = rank_in(local, own_place.rank);
    comm->local = local;
    comm->remote = remote;
    return MPI_SUCCESS;
}

int make_comm(const struct comm *parent, uint64_t context, struct group *local, struct group *remote,
              MPI_Comm *handle) {
    struct comm *comm = allocate(1, sizeof *comm);
    NEED(comm, NO_MEM);
    int error = *handle ? set_entry(&comms, *handle, comm) : add_entry(&comms, comm, handle);
    if (error) {
        free(comm);
        return error;
    }
    comm->object.handle = *handle;
    retain_handler(comm->object.handler = parent ? parent->object.handler : MPI_ERRORS_ARE_FATAL);
    if ((error = define(comm, context, local, remote))) {
        destroy_comm(*handle);
        *handle = MPI_COMM_NULL;
    }
    return error;
}

int regroup_comm(struct comm *comm, uint64_t context, struct group *local) {
    TRY(host(free_comm)(comm->object.handle));
    return define(comm, context, local, NULL);
}

void destroy_comm(MPI_Comm handle) {
    struct comm *comm = find_comm(handle);
    if (!comm)
        return;
    host(free_comm)(handle);
    set_entry(&comms, handle, NULL);
    release_handler(comm->object.handler);
    release_group(comm->local);
    release_group(comm->remote);
    free(comm->topology);
    free(comm);
}

int MPI_Comm_free(MPI_Comm *comm) {
    REQUIRE(WORLD, comm, ARG);
    WITH_COMM(*comm);
    REQUIRE(*comm, *comm != MPI_COMM_WORLD && *comm != MPI_COMM_SELF, COMM);
    TRY_OR_RAISE(*comm, delete_attributes(&self->object));
    destroy_comm(*comm);
    *comm = MPI_COMM_NULL;
    return MPI_SUCCESS;
}

#define QUESTION(name, is_allowed, value)             \
    int MPI_Comm_##name(MPI_Comm comm, int *answer) { \
        WITH_COMM(comm);                              \
        REQUIRE(comm, is_allowed, COMM);              \
        ANSWER(comm, answer, value);                  \
    }

QUESTION(rank, true, self->rank)
QUESTION(size, true, self->local->size)
QUESTION(remote_size, self->remote, self->remote->size)
QUESTION(test_inter, true, self->remote != NULL)

int MPI_Comm_group(MPI_Comm comm, MPI_Group *group) {
    WITH_COMM(comm);
    return RAISE(comm, name_group(self->local, group));
}

int MPI_Comm_remote_group(MPI_Comm comm, MPI_Group *group) {
    WITH_COMM(comm);
    REQUIRE(comm, self->remote, COMM);
    return RAISE(comm, name_group(self->remote, group));
}

int MPI_Comm_compare(MPI_Comm left, MPI_Comm right, int *result) {
    WITH_COMM(left);
    const struct comm *other = find_comm(right);
    REQUIRE(left, other, COMM);
    REQUIRE(left, result, ARG);
    int local = compare_groups(self->local, other->local);
    int remote = self->remote && other->remote ? compare_groups(self->remote, other->remote)
                 : self->remote || other->remote ? MPI_UNEQUAL
                                                 : MPI_IDENT;
    int furthest = local > remote ? local : remote;
    *result = left == right ? MPI_IDENT : furthest == MPI_IDENT ? MPI_CONGRUENT : furthest;
    return MPI_SUCCESS;
}
