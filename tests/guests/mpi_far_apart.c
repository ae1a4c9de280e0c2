// ranks: 2
// memory: 8192
// checkpoints: 10
/* Addresses, displacements and sizes beyond 32 bits, in memory of which only a few pages are touched. */
#include "mpi_check.h"

#define FAR ((5l << 30) + 8)

/* A long at each end of a vast block. */
static long *near, *far;

static void fill(long seed) {
    if (!near) {
        CHECK(near = malloc(FAR + sizeof *far));
        far = near + FAR / sizeof *near;
    }
    *near = seed << 33 | 1, *far = seed << 34 | 2;
}

static int holds(long seed) { return *near == (seed << 33 | 1) && *far == (seed << 34 | 2); }

static void datatypes(void) {
    fill(rank);
    MPI_Datatype both, old;
    MPI_Aint addresses[2], lb, extent;
    int integers[3];
    MPI_Get_address(near, &addresses[0]);
    MPI_Get_address(far, &addresses[1]);
    CHECK(MPI_Aint_diff(addresses[1], addresses[0]) == FAR);
    MPI_Type_create_hindexed(2, (int[]){1, 1}, addresses, MPI_LONG, &both);
    MPI_Type_commit(&both);
    MPI_Type_get_extent(both, &lb, &extent);
    CHECK(lb == (MPI_Aint)near && extent == FAR + 8);
    memset(addresses, 0, sizeof addresses);
    MPI_Type_get_contents(both, 3, 2, 1, integers, addresses, &old);
    CHECK(integers[0] == 2 && integers[2] == 1 && addresses[1] == (MPI_Aint)far && old == MPI_LONG);

    MPI_Sendrecv_replace(MPI_BOTTOM, 1, both, next, 0, previous, 0, WORLD, MPI_STATUS_IGNORE);
    CHECK(holds(previous));
    MPI_Bcast(MPI_BOTTOM, 1, both, 0, WORLD);
    CHECK(holds(size - 1));
    MPI_Type_free(&both);
}

static void reductions(void) {
    fill(rank + 1);
    MPI_Allreduce(MPI_IN_PLACE, far, 1, MPI_LONG, MPI_SUM, WORLD);
    CHECK(*far == (3l << 34 | 4));
    struct {
        long value;
        int rank;
    } pairs[] = {{(long)rank << 32, rank}, {-((long)rank << 32), rank}};
    MPI_Allreduce(MPI_IN_PLACE, pairs, 2, MPI_LONG_INT, MPI_MAXLOC, WORLD);
    CHECK(pairs[0].value == 1l << 32 && pairs[0].rank == 1 && pairs[1].value == 0 && pairs[1].rank == 0);
}

static void windows(void) {
    fill(rank);
    MPI_Win win;
    long old, one = 1;
    MPI_Win_create(near, FAR + sizeof *far, sizeof *far, MPI_INFO_NULL, WORLD, &win);
    MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);
    MPI_Win_fence(0, win);
    CHECK(!MPI_Fetch_and_op(&one, &old, MPI_LONG, next, far - near, MPI_SUM, win));
    FAILS(MPI_Put(&one, 1, MPI_LONG, next, far - near + 1, 1, MPI_LONG, win), RMA_RANGE);
    /* In bytes, this one wraps around to the start. */
    FAILS(MPI_Put(&one, 1, MPI_LONG, next, 1l << 61, 1, MPI_LONG, win), RMA_RANGE);
    MPI_Win_fence(0, win);
    CHECK(old == ((long)next << 34 | 2) && *far == ((long)rank << 34 | 3));
    MPI_Win_free(&win);

    MPI_Aint own = (MPI_Aint)far, theirs;
    MPI_Win_create_dynamic(MPI_INFO_NULL, WORLD, &win);
    MPI_Win_attach(win, far, sizeof *far);
    MPI_Sendrecv(&own, 1, MPI_AINT, previous, 0, &theirs, 1, MPI_AINT, next, 0, WORLD, MPI_STATUS_IGNORE);
    MPI_Win_fence(0, win);
    MPI_Get(&old, 1, MPI_LONG, next, theirs, 1, MPI_LONG, win);
    MPI_Win_fence(0, win);
    CHECK(old == ((long)next << 34 | 3));
    MPI_Win_free(&win);
}

static void statuses(void) {
    MPI_Status status;
    MPI_Count elements;
    int count;
    MPI_Status_set_elements_x(&status, MPI_DOUBLE, FAR);
    MPI_Get_elements_x(&status, MPI_DOUBLE, &elements);
    MPI_Get_count(&status, MPI_DOUBLE, &count);
    CHECK(elements == FAR && count == MPI_UNDEFINED);
    MPI_Status_set_elements(&status, MPI_LONG, 1 << 30);
    MPI_Get_count(&status, MPI_LONG, &count);
    CHECK(count == 1 << 30);
}

RUN(60, datatypes, reductions, windows, statuses)
