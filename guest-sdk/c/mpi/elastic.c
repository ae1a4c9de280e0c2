/* Elastic MPI: the calls by which a program follows a change of the world's size. */
#include "library.h"

#include <stdio.h>

enum { EVERYONE_SEED = 16, OFFERED_WORLD_SEED, BRIDGE_SEED, NEXT_WORLD_SEED };

static struct change change;
/* The old ranks and the new, from `begin` to `commit`. */
static MPI_Comm everyone;

int MPI_Init_adapt(int *argc, char ***argv, int *status) {
    REQUIRE(WORLD, status, ARG);
    int error = RAISE(WORLD, start_mpi(MPI_THREAD_MULTIPLE));
    *status = own_place.adapt_status;
    return error;
}

int MPI_Probe_adapt(int *pending, int *status, MPI_Info *info) {
    REQUIRE(WORLD, phase == RUNNING, OTHER);
    REQUIRE(WORLD, pending && status, ARG);
    struct prospect prospect;
    TRY_OR_RAISE(WORLD, host(adapt_probe)(&prospect));
    *pending = prospect.is_pending;
    *status = prospect.status;
    if (info)
        *info = MPI_INFO_NULL;
    return MPI_SUCCESS;
}

static int begin(MPI_Comm *intercomm, MPI_Comm *new_world, const char *call) {
    int answer = ASK(host(adapt_begin)(&change, call));
    if (answer == DISMISSED) {
        phase = LEAVING;
        host(finalize)();
        exit(EXIT_SUCCESS);
    }
    TRY(answer);
    const struct comm *world = find_comm(MPI_COMM_WORLD);
    bool grows = change.to > change.from, joins = own_place.rank >= change.from;
    TEMPORARY_GROUP struct group *old = group_of_range(0, change.from), *next = group_of_range(0, change.to);
    TRY(make_comm(world, mix(EVERYONE_SEED, change.at_probe), grows ? next : old, NULL, &everyone));
    *intercomm = *new_world = MPI_COMM_NULL;
    if (own_place.rank < change.to)
        TRY(make_comm(world, mix(OFFERED_WORLD_SEED, change.at_probe), next, NULL, new_world));
    if (grows) {
        TEMPORARY_GROUP struct group *joiners = group_of_range(change.from, change.to);
        NEED(joiners && old, NO_MEM);
        uint64_t context = mix(BRIDGE_SEED, change.at_probe);
        TRY(make_comm(world, context, joins ? joiners : old, joins ? old : joiners, intercomm));
    }
    return barrier(everyone, call);
}

int MPI_Comm_adapt_begin(MPI_Comm *intercomm, MPI_Comm *new_world, int *staying, int *leaving, int *joining) {
    REQUIRE(WORLD, phase == RUNNING && !everyone, OTHER);
    REQUIRE(WORLD, intercomm && new_world && staying && leaving && joining, ARG);
    TRY_OR_RAISE(WORLD, begin(intercomm, new_world, __func__));
    *staying = change.from < change.to ? change.from : change.to;
    *leaving = change.from - *staying;
    *joining = change.to - *staying;
    return MPI_SUCCESS;
}

static void leave(void) {
    fflush(NULL);
    ASK(host(adapt_commit)("MPI_Comm_adapt_commit"));
}

/* A pointer, so that a program that never commits does not import the elastic calls. */
static void (*volatile last_act)(void);

/* A leaving rank commits after the program's exit handlers, so that the world has lost it for good
 * by the time that the change is complete. */
__attribute__((destructor(101))) static void at_the_very_end(void) {
    if (last_act)
        last_act();
}

static int commit(const char *call) {
    TRY(barrier(everyone, call));
    destroy_comm(everyone);
    everyone = MPI_COMM_NULL;
    if (own_place.rank >= change.to) {
        TRY(delete_attributes(&find_comm(MPI_COMM_SELF)->object));
        drain_buffer(call);
        phase = LEAVING;
        last_act = leave;
        exit(EXIT_SUCCESS);
    }
    TRY(ASK(host(adapt_commit)(call)));
    TEMPORARY_GROUP struct group *next = group_of_range(0, change.to);
    return regroup_comm(find_comm(MPI_COMM_WORLD), mix(NEXT_WORLD_SEED, change.at_probe), next);
}

int MPI_Comm_adapt_commit(void) {
    REQUIRE(WORLD, phase == RUNNING && everyone, OTHER);
    return RAISE(WORLD, commit(__func__));
}
