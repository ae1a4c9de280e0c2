// ranks: 3
/* Small calls that are made again and again take a shorter way, with the same results. */
#include "mpi_check.h"

/* One place of call, so that only the communicator's members differ. */
__attribute__((noinline)) static int sum_over(MPI_Comm comm, int own) {
    int sum;
    MPI_Allreduce(&own, &sum, 1, MPI_INT, MPI_SUM, comm);
    return sum;
}

static void a_handle_gets_other_members(void) {
    for (int alone = 0; alone < size; alone++) {
        MPI_Comm comm;
        MPI_Comm_split(WORLD, rank == alone, 0, &comm);
        for (int round = 1; round < 5; round++)
            CHECK(sum_over(comm, round << rank) == round * (rank == alone ? 1 << rank : 7 - (1 << alone)));
        MPI_Comm_free(&comm);
    }
}

static void among_other_traffic(void) {
    int sum, early;
    MPI_Request requests[2];
    MPI_Irecv(&early, 1, MPI_INT, previous, 1, WORLD, &requests[0]);
    for (int round = 0; round < 200; round++) {
        if (round == 100)
            MPI_Iallreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, WORLD, &requests[1]);
        MPI_Send(&round, 1, MPI_INT, next, round == 50, WORLD);
        work(round % 7 == rank ? 3000 : 0);
        CHECK(sum_over(WORLD, round) == size * round);
    }
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    CHECK(early == 50 && sum == 3);
    for (int round = 0, value; round < 199; round++) {
        MPI_Recv(&value, 1, MPI_INT, previous, 0, WORLD, MPI_STATUS_IGNORE);
        CHECK(value == round + (round >= 50));
    }
}

static void a_posted_receive_comes_first(void) {
    for (int round = 0; round < 100; round++) {
        int values[2];
        MPI_Request request;
        MPI_Status status;
        MPI_Irecv(&values[0], 1, MPI_INT, MPI_ANY_SOURCE, 2, WORLD, &request);
        for (int value = 0; value < 2; value++)
            MPI_Send(&value, 1, MPI_INT, next, 2, WORLD);
        MPI_Recv(&values[1], 1, MPI_INT, previous, 2, WORLD, &status);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        CHECK(values[0] == 0 && values[1] == 1 && is_status(&status, previous, 2, 1));
    }
}

static void truncation_is_reported_each_time(void) {
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    for (int round = 0; round < 20; round++) {
        int values[2] = {1, 1}, received[2] = {0, 0};
        MPI_Send(values, 2, MPI_INT, next, 3, WORLD);
        FAILS(MPI_Recv(received, 1, MPI_INT, previous, 3, WORLD, MPI_STATUS_IGNORE), TRUNCATE);
        CHECK(received[0] == 1 && received[1] == 0);
        int code = MPI_Bcast(values, rank == 0 ? 2 : 1, MPI_INT, 0, WORLD);
        CHECK(class_of(code) == (rank == 0 ? MPI_SUCCESS : MPI_ERR_TRUNCATE));
    }
}

RUN(3, a_handle_gets_other_members, among_other_traffic, a_posted_receive_comes_first,
    truncation_is_reported_each_time)
