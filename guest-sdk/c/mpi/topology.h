/* What Cartesian and graph topologies share. Ranks are never reordered: they may move anyway. */
#pragma once

#include "library.h"

/* The arrays of a `struct topology`. */
enum { SOURCES, DESTINATIONS, DIMS, PERIODS };
enum { INDEX = DIMS, EDGES, SOURCE_WEIGHTS = DIMS, DESTINATION_WEIGHTS };

static inline int *array_of(struct topology *topology, int which) {
    int *array = topology->values;
    while (which-- > 0)
        array += topology->lengths[which];
    return array;
}

/* Copies out at most `room` values. */
static inline int copy_out(struct topology *topology, int which, int room, int *out) {
    int count = room < topology->lengths[which] ? room : topology->lengths[which];
    NEED(count == 0 || (count > 0 && out), ARG);
    memcpy(out, array_of(topology, which), count * sizeof(int));
    return MPI_SUCCESS;
}

/* Gives a new communicator a topology, with copies of those arrays that are not null. */
static inline int set_topology(MPI_Comm comm, int kind, const int lengths[4], const int *const arrays[4]) {
    int64_t words = sizeof(struct topology) / sizeof(int) + (int64_t)lengths[0] + lengths[1] + lengths[2] + lengths[3];
    struct topology *topology = find_comm(comm)->topology = allocate(words, sizeof(int));
    NEED(topology, NO_MEM);
    *topology = (struct topology){kind, words * sizeof(int), false, {lengths[0], lengths[1], lengths[2], lengths[3]}};
    for (int which = 0; which < 4; which++)
        if (arrays[which])
            memcpy(array_of(topology, which), arrays[which], lengths[which] * sizeof(int));
    return MPI_SUCCESS;
}

/* Makes a communicator of the parent's first `size` ranks. The others get none. */
static inline int take_first(struct comm *parent, int size, MPI_Comm *result) {
    NEED(result, ARG);
    *result = MPI_COMM_NULL;
    uint64_t context = derive_context(parent);
    if (parent->rank >= size)
        return MPI_SUCCESS;
    TEMPORARY_GROUP struct group *group = new_group(size);
    NEED(group, NO_MEM);
    memcpy(group->ranks, parent->local->ranks, size * sizeof(int));
    return make_comm(parent, context, group, NULL, result);
}

/* Declares `self` and `topology`, or raises the error. */
#define WITH_TOPOLOGY(comm, wanted)             \
    WITH_COMM(comm);                            \
    struct topology *topology = self->topology; \
    REQUIRE(comm, topology && topology->kind == wanted, TOPOLOGY)
