// ranks: 3
#include "mpi_check.h"

enum { MANY = 6 };

/* Each way of completing must report every request once. */
static void families(void) {
    for (int way = 0; way < 6; way++) {
        MPI_Request requests[MANY + 1] = {[MANY] = MPI_REQUEST_NULL};
        MPI_Status statuses[MANY + 1];
        int values[MANY], indices[MANY + 1], seen[MANY] = {0}, count, flag;
        for (int tag = 0; tag < MANY; tag++)
            MPI_Irecv(&values[tag], 1, MPI_INT, previous, tag, WORLD, &requests[tag]);
        for (int tag = MANY - 1; tag >= 0; tag--, work(5000))
            MPI_Send(&tag, 1, MPI_INT, next, tag, WORLD);
        for (int left = MANY; left > 0; left -= count) {
            for (int index = 0; index < MANY; index++)
                indices[index] = index;
            switch (way) {
            case 0: MPI_Waitany(MANY + 1, requests, indices, statuses), count = 1; break;
            case 1: MPI_Testany(MANY + 1, requests, indices, &count, statuses); break;
            case 2: MPI_Waitsome(MANY + 1, requests, &count, indices, statuses); break;
            case 3: MPI_Testsome(MANY + 1, requests, &count, indices, statuses); break;
            case 4: MPI_Waitall(MANY + 1, requests, statuses), count = MANY; break;
            case 5: MPI_Testall(MANY + 1, requests, &flag, statuses), count = flag * MANY; break;
            }
            for (int done = 0; done < count; done++) {
                int tag = indices[done];
                CHECK(!seen[tag]++ && values[tag] == tag && requests[tag] == MPI_REQUEST_NULL);
                CHECK(is_status(&statuses[done], previous, tag, 1));
            }
        }
        MPI_Waitany(MANY, requests, indices, statuses);
        CHECK(indices[0] == MPI_UNDEFINED && is_status(statuses, MPI_ANY_SOURCE, MPI_ANY_TAG, 0));
        MPI_Testany(MANY, requests, indices, &flag, statuses);
        CHECK(flag && indices[0] == MPI_UNDEFINED);
        MPI_Testsome(MANY, requests, &count, indices, statuses);
        CHECK(count == MPI_UNDEFINED);
    }
}

/* Pauses find requests that are unmatched, cancelled, and finished but not waited for. */
static void requests_left_lying(void) {
    int finished, unmatched, never = -1, flag, *large = pattern(LARGE, rank);
    MPI_Request requests[3], freed;
    MPI_Status statuses[3];
    MPI_Irecv(&finished, 1, MPI_INT, previous, 1, WORLD, &requests[0]);
    MPI_Irecv(&never, 1, MPI_INT, previous, 2, WORLD, &requests[1]);
    MPI_Irecv(&unmatched, 1, MPI_INT, previous, 2, WORLD, &requests[2]);
    MPI_Cancel(&requests[1]);
    MPI_Send(&rank, 1, MPI_INT, next, 1, WORLD);
    MPI_Isend(large, LARGE, MPI_INT, next, 3, WORLD, &freed);
    MPI_Request_free(&freed);
    do
        MPI_Request_get_status(requests[0], &flag, statuses);
    while (!flag);
    MPI_Cancel(&requests[0]);
    work(300000);
    MPI_Testall(3, requests, &flag, statuses);
    CHECK(!flag && requests[0] != MPI_REQUEST_NULL);
    MPI_Barrier(WORLD);
    MPI_Send(&rank, 1, MPI_INT, next, 2, WORLD);
    MPI_Waitall(3, requests, statuses);
    CHECK(!was_cancelled(&statuses[0]) && is_status(&statuses[0], previous, 1, 1) && finished == previous);
    CHECK(was_cancelled(&statuses[1]) && never == -1);
    CHECK(is_status(&statuses[2], previous, 2, 1) && unmatched == previous);
    int *in = pattern(LARGE, -1);
    MPI_Recv(in, LARGE, MPI_INT, previous, 3, WORLD, MPI_STATUS_IGNORE);
    CHECK(is_pattern(in, LARGE, previous));
    MPI_Barrier(WORLD);
    free(in), free(large);
}

static void cancelled_sends_never_arrive(void) {
    int *large = pattern(LARGE, rank), flag;
    MPI_Request requests[2];
    MPI_Status statuses[2];
    MPI_Isend(large, LARGE, MPI_INT, next, 1, WORLD, &requests[0]);
    MPI_Issend(large, 1, MPI_INT, next, 1, WORLD, &requests[1]);
    MPI_Cancel(&requests[1]);
    MPI_Cancel(&requests[0]);
    MPI_Waitall(2, requests, statuses);
    CHECK(was_cancelled(&statuses[0]) && was_cancelled(&statuses[1]));
    MPI_Barrier(WORLD);
    MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &flag, MPI_STATUS_IGNORE);
    CHECK(!flag);
    free(large);
}

static void probes_with_wildcards(void) {
    int *values = pattern(LARGE, rank), seen[3][4] = {0};
    for (int tag = 0; tag < 4 && rank != 0; tag++)
        MPI_Send(values, tag % 2 ? LARGE : rank, MPI_INT, 0, tag, WORLD);
    for (int turn = 0; turn < 4 * (size - 1) && rank == 0; turn++) {
        MPI_Status found, received;
        MPI_Message message;
        MPI_Request request;
        int way = turn % 4;
        for (int flag = 0; !flag;) {
            switch (way) {
            case 0: MPI_Probe(MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &found), flag = 1; break;
            case 1: MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &flag, &found); break;
            case 2: MPI_Mprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &message, &found), flag = 1; break;
            case 3: MPI_Improbe(MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &flag, &message, &found); break;
            }
        }
        work(100000);
        if (way < 2) {
            MPI_Recv(values, LARGE, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &received);
        } else if (way == 2) {
            MPI_Mrecv(values, LARGE, MPI_INT, &message, &received);
        } else {
            MPI_Imrecv(values, LARGE, MPI_INT, &message, &request);
            MPI_Wait(&request, &received);
        }
        int source = found.MPI_SOURCE, tag = found.MPI_TAG, count = tag % 2 ? LARGE : source;
        CHECK(is_status(&found, source, tag, count) && is_status(&received, source, tag, count));
        CHECK(!seen[source][tag]++ && is_pattern(values, count, source));
        CHECK(way < 2 || message == MPI_MESSAGE_NULL);
    }
    free(values);
}

static void nobody_and_statuses(void) {
    MPI_Status status;
    MPI_Message message;
    MPI_Mprobe(MPI_PROC_NULL, 0, WORLD, &message, &status);
    CHECK(message == MPI_MESSAGE_NO_PROC);
    MPI_Mrecv(NULL, 0, MPI_INT, &message, &status);
    CHECK(message == MPI_MESSAGE_NULL && is_status(&status, MPI_PROC_NULL, MPI_ANY_TAG, 0));
    MPI_Status_set_elements(&status, MPI_INT, 12345);
    MPI_Status_set_cancelled(&status, 1);
    CHECK(is_status(&status, MPI_PROC_NULL, MPI_ANY_TAG, 12345) && was_cancelled(&status));
}

RUN(5, families, requests_left_lying, cancelled_sends_never_arrive, probes_with_wildcards, nobody_and_statuses)
