// ranks: 4
#include "mpi_check.h"

static void fences(void) {
    enum { INTS = 300000 };
    int *shared = calloc(INTS, sizeof(int)), *own = pattern(INTS, rank), *unit, flag;
    MPI_Win win;
    MPI_Datatype odd;
    MPI_Type_vector(LARGE, 1, 2, MPI_INT, &odd);
    MPI_Type_commit(&odd);
    MPI_Win_create(shared, INTS * sizeof(int), sizeof(int), MPI_INFO_NULL, WORLD, &win);
    MPI_Win_get_attr(win, MPI_WIN_DISP_UNIT, &unit, &flag);
    CHECK(flag && *unit == sizeof(int));
    MPI_Win_fence(MPI_MODE_NOPRECEDE, win);
    MPI_Put(own, INTS, MPI_INT, next, 0, INTS, MPI_INT, win);
    MPI_Put(own, 1, MPI_INT, MPI_PROC_NULL, 0, 1, MPI_INT, win);
    MPI_Win_fence(0, win);
    CHECK(is_pattern(shared, INTS, previous));
    MPI_Get(own, LARGE, MPI_INT, next, 1, 1, odd, win);
    MPI_Win_fence(0, win);
    for (int index = 0; index < LARGE; index++)
        CHECK(own[index] == 1000 * rank + 2 * index + 1);
    MPI_Accumulate(own, LARGE, MPI_INT, 0, 1, 1, odd, MPI_SUM, win);
    MPI_Type_free(&odd);
    MPI_Win_fence(MPI_MODE_NOSUCCEED, win);
    for (int index = 0; index < 2 * LARGE && rank == 0; index++)
        CHECK(shared[index] == (index % 2 ? 9000 + 5 * index : 3000 + index));
    MPI_Win_free(&win);
    free(shared), free(own);
}

static void locks_and_atomics(void) {
    enum { GUARDED, TICKETS, SWAPPED, TURNS = 10 };
    int *counters, one = 1, tickets = 0, value;
    MPI_Win win;
    MPI_Win_allocate(3 * sizeof(int), sizeof(int), MPI_INFO_NULL, WORLD, &counters, &win);
    memset(counters, 0, 3 * sizeof(int));
    MPI_Barrier(WORLD);
    for (int turn = 0; turn < TURNS; turn++) {
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 1, 0, win);
        MPI_Get(&value, 1, MPI_INT, 1, GUARDED, 1, MPI_INT, win);
        MPI_Win_flush(1, win);
        work(2000);
        value++;
        MPI_Put(&value, 1, MPI_INT, 1, GUARDED, 1, MPI_INT, win);
        MPI_Win_unlock(1, win);
    }
    MPI_Win_lock_all(0, win);
    for (int turn = 0; turn < TURNS; turn++) {
        MPI_Fetch_and_op(&one, &value, MPI_INT, 1, TICKETS, MPI_SUM, win);
        MPI_Win_flush_local(1, win);
        tickets += value;
        for (int expected = -1, seen = 0; seen != expected;) {
            expected = seen, value = seen + 1;
            MPI_Compare_and_swap(&value, &expected, &seen, MPI_INT, 1, SWAPPED, win);
            MPI_Win_flush_all(win);
        }
    }
    MPI_Win_unlock_all(win);
    MPI_Allreduce(MPI_IN_PLACE, &tickets, 1, MPI_INT, MPI_SUM, WORLD);
    int total = size * TURNS, all[3];
    MPI_Request request;
    MPI_Win_lock(MPI_LOCK_SHARED, 1, 0, win);
    MPI_Rget_accumulate(NULL, 0, MPI_INT, all, 3, MPI_INT, 1, 0, 3, MPI_INT, MPI_NO_OP, win, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    CHECK(all[GUARDED] == total && all[TICKETS] == total && all[SWAPPED] == total);
    CHECK(tickets == total * (total - 1) / 2);
    MPI_Win_unlock(1, win);
    MPI_Win_free(&win);
}

/* Rank 0 makes no MPI call until every other has locked it, written to it and unlocked it. */
static void the_target_only_computes(void) {
    static volatile int arrived;
    int one = 1;
    MPI_Win win;
    arrived = 0;
    MPI_Win_create((void *)&arrived, sizeof arrived, 1, MPI_INFO_NULL, WORLD, &win);
    if (rank != 0) {
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, win);
        MPI_Accumulate(&one, 1, MPI_INT, 0, 0, 1, MPI_INT, MPI_SUM, win);
        MPI_Win_unlock(0, win);
    }
    while (rank == 0 && arrived < size - 1)
        work(1000);
    MPI_Win_free(&win);
}

static void neighbours_and_attached_memory(void) {
    MPI_Group world, origin, target;
    MPI_Comm_group(WORLD, &world);
    MPI_Group_incl(world, 1, &previous, &origin);
    MPI_Group_incl(world, 1, &next, &target);
    MPI_Win win;
    long double *total = calloc(1, sizeof *total), term = rank + 0.5L;
    MPI_Aint address;
    MPI_Win_create_dynamic(MPI_INFO_NULL, WORLD, &win);
    MPI_Win_attach(win, total, sizeof *total);
    MPI_Get_address(total, &address);
    MPI_Sendrecv_replace(&address, 1, MPI_AINT, previous, 0, next, 0, WORLD, MPI_STATUS_IGNORE);
    for (int epoch = 1; epoch <= 4; epoch++) {
        MPI_Win_post(origin, 0, win);
        MPI_Win_start(target, 0, win);
        MPI_Accumulate(&term, 1, MPI_LONG_DOUBLE, next, address, 1, MPI_LONG_DOUBLE, MPI_SUM, win);
        MPI_Win_complete(win);
        for (int done = 0; !done;)
            epoch % 2 ? MPI_Win_test(win, &done) : (done = !MPI_Win_wait(win));
        CHECK(*total == epoch * (previous + 0.5L));
    }
    MPI_Win_detach(win, total);
    MPI_Win_free(&win);
    MPI_Group_free(&world), MPI_Group_free(&origin), MPI_Group_free(&target);
    free(total);
}

RUN(2, fences, locks_and_atomics, the_target_only_computes, neighbours_and_attached_memory)
