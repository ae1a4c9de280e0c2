/* The calls that make communicators from others. */
#include "library.h"

/* Mixed into a context, these cannot be mistaken for a count of derivations. */
static const uint64_t BY_GROUP = 1ull << 62, BETWEEN_LEADERS = 1ull << 63;

/* Declares `self`, and clears the result; or raises the error. */
#define CONSTRUCTING(comm, newcomm) \
    WITH_COMM(comm);                \
    REQUIRE(comm, newcomm, ARG);    \
    *newcomm = MPI_COMM_NULL

static int duplicate(struct comm *parent, MPI_Comm *result) {
    TRY(make_comm(parent, derive_context(parent), parent->local, parent->remote, result));
    struct comm *copy = find_comm(*result);
    const struct topology *topology = parent->topology;
    if (topology && (copy->topology = malloc(topology->size_in_bytes)))
        memcpy(copy->topology, topology, topology->size_in_bytes);
    int error = topology && !copy->topology ? MPI_ERR_NO_MEM : copy_attributes(&parent->object, &copy->object);
    if (error) {
        delete_attributes(&copy->object);
        destroy_comm(*result);
        *result = MPI_COMM_NULL;
    }
    return error;
}

int MPI_Comm_dup(MPI_Comm comm, MPI_Comm *newcomm) {
    CONSTRUCTING(comm, newcomm);
    return RAISE(comm, duplicate(self, newcomm));
}

int MPI_Comm_dup_with_info(MPI_Comm comm, MPI_Info info, MPI_Comm *newcomm) {
    CONSTRUCTING(comm, newcomm);
    REQUIRE(comm, is_info_or_null(info), INFO);
    return RAISE(comm, duplicate(self, newcomm));
}

/* Duplicating needs no message, so the request is complete from the start. */
int MPI_Comm_idup(MPI_Comm comm, MPI_Comm *newcomm, MPI_Request *request) {
    CONSTRUCTING(comm, newcomm);
    REQUIRE(comm, request, ARG);
    TRY_OR_RAISE(comm, duplicate(self, newcomm));
    return RAISE(comm, keep(host(send)(NULL, 0, MPI_BYTE, MPI_PROC_NULL, 0, comm, NONBLOCKING, __func__), request));
}

struct choice {
    int color, key, rank;
};

static int by_key(const void *first, const void *second) {
    const struct choice *left = first, *right = second;
    return left->key != right->key ? (left->key > right->key) - (left->key < right->key) : left->rank - right->rank;
}

/* Learns what the peers in `comm` have chosen, and makes a group of those with this rank's color. */
static int gather_alike(MPI_Comm comm, const struct group *peers, struct choice own, struct group **alike,
                        const char *call) {
    TEMPORARY struct choice *choices = allocate(peers->size, sizeof *choices);
    NEED(choices, NO_MEM);
    TRY(all_gather(comm, &own, sizeof own, choices, call));
    int count = 0;
    for (int rank = 0; rank < peers->size; rank++)
        if (choices[rank].color == own.color)
            choices[count++] = choices[rank];
    qsort(choices, count, sizeof *choices, by_key);
    NEED(*alike = new_group(count), NO_MEM);
    for (int rank = 0; rank < count; rank++)
        (*alike)->ranks[rank] = peers->ranks[choices[rank].rank];
    return MPI_SUCCESS;
}

int split_comm(struct comm *parent, int color, int key, MPI_Comm *result, const char *call) {
    uint64_t context = derive_context(parent);
    struct choice own = {color, key, parent->rank};
    TEMPORARY_GROUP struct group *local = NULL, *remote = NULL;
    TEMPORARY_COMM MPI_Comm own_side = MPI_COMM_NULL;
    if (parent->remote) {
        TRY(gather_alike(parent->object.handle, parent->remote, own, &remote, call));
        TRY(make_comm(NULL, derive_context(parent), parent->local, NULL, &own_side));
    }
    TRY(gather_alike(own_side ?: parent->object.handle, parent->local, own, &local, call));
    if (color == MPI_UNDEFINED || (remote && remote->size == 0))
        return MPI_SUCCESS;
    return make_comm(parent, context, local, remote, result);
}

int MPI_Comm_split(MPI_Comm comm, int color, int key, MPI_Comm *newcomm) {
    CONSTRUCTING(comm, newcomm);
    REQUIRE(comm, color >= 0 || color == MPI_UNDEFINED, ARG);
    return RAISE(comm, split_comm(self, color, key, newcomm, __func__));
}

/* No two ranks can share memory, wherever they run. */
int MPI_Comm_split_type(MPI_Comm comm, int kind, int key, MPI_Info info, MPI_Comm *newcomm) {
    CONSTRUCTING(comm, newcomm);
    REQUIRE(comm, kind == MPI_COMM_TYPE_SHARED || kind == MPI_UNDEFINED, ARG);
    REQUIRE(comm, is_info_or_null(info), INFO);
    return RAISE(comm, split_comm(self, kind == MPI_UNDEFINED ? kind : own_place.rank, key, newcomm, __func__));
}

static bool is_subgroup(const struct group *group, const struct group *whole) {
    for (int rank = 0; group && rank < group->size; rank++)
        if (rank_in(whole, group->ranks[rank]) == MPI_UNDEFINED)
            return false;
    return group;
}

int MPI_Comm_create(MPI_Comm comm, MPI_Group handle, MPI_Comm *newcomm) {
    CONSTRUCTING(comm, newcomm);
    struct group *group = find_group(handle);
    REQUIRE(comm, is_subgroup(group, self->local), GROUP);
    int rank = rank_in(group, own_place.rank);
    if (self->remote)
        return RAISE(comm, split_comm(self, rank == MPI_UNDEFINED ? rank : 0, rank, newcomm, __func__));
    uint64_t context = derive_context(self);
    return rank == MPI_UNDEFINED ? MPI_SUCCESS : RAISE(comm, make_comm(self, context, group, NULL, newcomm));
}

/* Only the group takes part, so its first member makes up a context and tells the others. */
static int create_among(struct comm *parent, struct group *group, int tag, MPI_Comm *result, const char *call) {
    static uint64_t made_up;
    uint64_t meeting = mix(parent->context, BY_GROUP + tag);
    for (int rank = 0; rank < group->size; rank++)
        meeting = mix(meeting, group->ranks[rank]);
    TEMPORARY_COMM MPI_Comm members = MPI_COMM_NULL;
    TRY(make_comm(NULL, meeting, group, NULL, &members));
    uint64_t context = mix(meeting, __atomic_add_fetch(&made_up, 1, __ATOMIC_RELAXED));
    TRY(broadcast(members, 0, &context, sizeof context, call));
    return make_comm(parent, context, group, NULL, result);
}

int MPI_Comm_create_group(MPI_Comm comm, MPI_Group handle, int tag, MPI_Comm *newcomm) {
    CONSTRUCTING(comm, newcomm);
    struct group *group = find_group(handle);
    REQUIRE(comm, !self->remote, COMM);
    REQUIRE(comm, is_subgroup(group, self->local), GROUP);
    REQUIRE(comm, tag >= 0, TAG);
    if (rank_in(group, own_place.rank) == MPI_UNDEFINED)
        return MPI_SUCCESS;
    return RAISE(comm, create_among(self, group, tag, newcomm, __func__));
}

/* What one group of a new intercommunicator learns of the other. */
struct introduction {
    uint64_t context;
    int size, error;
};

/* The leaders talk in a context of their own, which the program's receives cannot match. */
static int meet_leader(const struct comm *local, MPI_Comm peer, int leader, int tag, struct introduction *shared,
                       struct group **remote, const char *call) {
    const struct comm *common = find_comm(peer);
    NEED(common, COMM);
    NEED(leader >= 0, RANK);
    NEED(tag >= 0, TAG);
    TEMPORARY_COMM MPI_Comm channel = MPI_COMM_NULL;
    TRY(make_comm(NULL, mix(common->context, BETWEEN_LEADERS), common->local, common->remote, &channel));
    struct introduction own = *shared;
    struct items out = {&own, sizeof own, MPI_BYTE}, in = {shared, sizeof own, MPI_BYTE};
    TRY(exchange(out, leader, tag, in, leader, tag, channel, NULL, call));
    shared->context += own.context;
    NEED(*remote = new_group(shared->size), NO_MEM);
    out = (struct items){local->local->ranks, own.size, MPI_INT};
    in = (struct items){(*remote)->ranks, shared->size, MPI_INT};
    return exchange(out, leader, tag, in, leader, tag, channel, NULL, call);
}

static int connect_groups(struct comm *local, int leader, MPI_Comm peer, int remote_leader, int tag, MPI_Comm *result,
                          const char *call) {
    MPI_Comm handle = local->object.handle;
    struct introduction shared = {mix(derive_context(local), own_place.rank), local->local->size};
    TEMPORARY_GROUP struct group *remote = NULL;
    if (local->rank == leader)
        shared.error = meet_leader(local, peer, remote_leader, tag, &shared, &remote, call);
    TRY(broadcast(handle, leader, &shared, sizeof shared, call));
    TRY(shared.error);
    NEED(remote || (remote = new_group(shared.size)), NO_MEM);
    TRY(broadcast(handle, leader, remote->ranks, remote->size * sizeof(int), call));
    for (int rank = 0; rank < remote->size; rank++)
        NEED(rank_in(local->local, remote->ranks[rank]) == MPI_UNDEFINED, GROUP);
    return make_comm(local, shared.context, local->local, remote, result);
}

int MPI_Intercomm_create(MPI_Comm local, int local_leader, MPI_Comm peer, int remote_leader, int tag,
                         MPI_Comm *newcomm) {
    CONSTRUCTING(local, newcomm);
    REQUIRE(local, !self->remote, COMM);
    REQUIRE(local, local_leader >= 0 && local_leader < self->local->size, RANK);
    return RAISE(local, connect_groups(self, local_leader, peer, remote_leader, tag, newcomm, __func__));
}

static int merge(struct comm *parent, bool is_high, MPI_Comm *result, const char *call) {
    const struct group *local = parent->local, *remote = parent->remote;
    TEMPORARY bool *are_high = allocate(remote->size, sizeof *are_high);
    TEMPORARY_GROUP struct group *both = new_group(local->size + remote->size);
    NEED(are_high && both, NO_MEM);
    TRY(all_gather(parent->object.handle, &is_high, sizeof is_high, are_high, call));
    bool is_second = is_high != are_high[0] ? is_high : local->ranks[0] > remote->ranks[0];
    memcpy(&both->ranks[is_second ? remote->size : 0], local->ranks, local->size * sizeof(int));
    memcpy(&both->ranks[is_second ? 0 : local->size], remote->ranks, remote->size * sizeof(int));
    return make_comm(parent, derive_context(parent), both, NULL, result);
}

int MPI_Intercomm_merge(MPI_Comm comm, int high, MPI_Comm *newcomm) {
    CONSTRUCTING(comm, newcomm);
    REQUIRE(comm, self->remote, COMM);
    return RAISE(comm, merge(self, high, newcomm, __func__));
}
