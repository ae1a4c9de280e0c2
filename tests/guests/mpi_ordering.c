// ranks: 4
#include "mpi_check.h"

enum { MESSAGES = 40 };

static int length_of(int message) { return message % 20 == 7 ? HUGE : message % 3 ? SMALL : LARGE; }

static void large_and_small_with_one_tag(void) {
    if (rank != 0) {
        MPI_Request requests[MESSAGES];
        int *buffers[MESSAGES];
        for (int message = 0; message < MESSAGES; message++) {
            buffers[message] = pattern(length_of(message), rank * MESSAGES + message);
            MPI_Isend(buffers[message], length_of(message), MPI_INT, 0, 7, WORLD, &requests[message]);
        }
        MPI_Waitall(MESSAGES, requests, MPI_STATUSES_IGNORE);
        for (int message = 0; message < MESSAGES; message++)
            free(buffers[message]);
        return;
    }
    int *values = pattern(HUGE, 0), received[4] = {0};
    for (int turn = 0; turn < (size - 1) * MESSAGES; turn++) {
        MPI_Status status;
        MPI_Recv(values, HUGE, MPI_INT, MPI_ANY_SOURCE, turn % 2 ? 7 : MPI_ANY_TAG, WORLD, &status);
        int source = status.MPI_SOURCE, message = received[source]++;
        CHECK(is_status(&status, source, 7, length_of(message)));
        CHECK(is_pattern(values, length_of(message), source * MESSAGES + message));
    }
    free(values);
}

static void receives_match_in_the_order_of_posting(void) {
    const int sources[] = {previous, MPI_ANY_SOURCE, previous, MPI_ANY_SOURCE}, tags[] = {2, MPI_ANY_TAG, 1, 1};
    const int sent_tags[] = {1, 1, 2, 1}, expected[] = {2, 0, 1, 3};
    int values[4];
    MPI_Request requests[4];
    for (int index = 0; index < 4; index++)
        MPI_Irecv(&values[index], 1, MPI_INT, sources[index], tags[index], WORLD, &requests[index]);
    for (int index = 0; index < 4; index++)
        MPI_Send(&index, 1, MPI_INT, next, sent_tags[index], WORLD);
    MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);
    CHECK(!memcmp(values, expected, sizeof values));
}

/* It sends far more than its credit, so it must fall back to waiting. */
static void a_fast_sender(void) {
    int *values = pattern(4000, 0);
    if (rank == 0)
        work(1000000);
    for (int message = 0; message < 600 && rank < 2; message++) {
        values[0] = message;
        if (rank == 1)
            MPI_Send(values, 4000, MPI_INT, 0, 0, WORLD);
        else
            MPI_Recv(values, 4000, MPI_INT, 1, 0, WORLD, MPI_STATUS_IGNORE);
        CHECK(values[0] == message);
    }
    free(values);
}

static void all_send_before_they_receive(void) {
    enum { INTS = 64 * 1024 / sizeof(int) };
    int *values = pattern(INTS, rank), peer = rank < 2 ? rank + 2 : rank - 2;
    MPI_Send(values, INTS, MPI_INT, peer, 0, WORLD);
    MPI_Recv(values, INTS, MPI_INT, peer, 0, WORLD, MPI_STATUS_IGNORE);
    CHECK(is_pattern(values, INTS, peer));
    free(values);
}

RUN(2, large_and_small_with_one_tag, receives_match_in_the_order_of_posting, a_fast_sender,
    all_send_before_they_receive)
