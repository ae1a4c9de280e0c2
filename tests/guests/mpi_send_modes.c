// ranks: 3
#include "mpi_check.h"

typedef int blocking_send(const void *, int, MPI_Datatype, int, int, MPI_Comm);
typedef int requested_send(const void *, int, MPI_Datatype, int, int, MPI_Comm, MPI_Request *);

static const int counts[] = {0, SMALL, 1000, LARGE};
static char attached[2 * (LARGE * sizeof(int) + MPI_BSEND_OVERHEAD)];

static void detach(void) {
    void *address;
    int bytes;
    MPI_Buffer_detach(&address, &bytes);
    CHECK(address == attached && bytes == sizeof attached);
}

static void every_mode(void) {
    blocking_send *const blocking[] = {MPI_Send, MPI_Ssend, MPI_Rsend, MPI_Bsend};
    requested_send *const immediate[] = {MPI_Isend, MPI_Issend, MPI_Irsend, MPI_Ibsend};
    requested_send *const persistent[] = {MPI_Send_init, MPI_Ssend_init, MPI_Rsend_init, MPI_Bsend_init};
    MPI_Buffer_attach(attached, sizeof attached);
    for (int mode = 0; mode < 4; mode++) {
        for (int which = 0; which < COUNT(counts); which++) {
            int count = counts[which], *out = pattern(count, rank), *in = pattern(count, -1);
            MPI_Request receive, lasting, once;
            MPI_Status status;
            MPI_Recv_init(in, count, MPI_INT, previous, mode, WORLD, &receive);
            persistent[mode](out, count, MPI_INT, next, mode, WORLD, &lasting);
            for (int form = 0; form < 4; form++) {
                memset(in, 0, count * sizeof *in);
                MPI_Start(&receive);
                MPI_Barrier(WORLD);
                if (form == 0) {
                    blocking[mode](out, count, MPI_INT, next, mode, WORLD);
                } else if (form == 1) {
                    immediate[mode](out, count, MPI_INT, next, mode, WORLD, &once);
                    MPI_Wait(&once, MPI_STATUS_IGNORE);
                    CHECK(once == MPI_REQUEST_NULL);
                } else {
                    MPI_Startall(1, &lasting);
                    MPI_Wait(&lasting, MPI_STATUS_IGNORE);
                }
                MPI_Wait(&receive, &status);
                CHECK(is_status(&status, previous, mode, count) && is_pattern(in, count, previous));
            }
            MPI_Request_free(&receive);
            MPI_Request_free(&lasting);
            free(out), free(in);
        }
    }
    detach();
}

static void buffered_sends_need_no_receiver(void) {
    int *values = pattern(LARGE, rank);
    MPI_Buffer_attach(attached, sizeof attached);
    MPI_Bsend(values, LARGE, MPI_INT, next, 1, WORLD);
    MPI_Bsend(values, LARGE, MPI_INT, next, 2, WORLD);
    MPI_Barrier(WORLD);
    for (int tag = 2; tag > 0; tag--) {
        MPI_Recv(values, LARGE, MPI_INT, previous, tag, WORLD, MPI_STATUS_IGNORE);
        CHECK(is_pattern(values, LARGE, previous));
    }
    detach();
    free(values);
}

static void synchronous_sends_wait_for_the_receiver(void) {
    int value, done;
    MPI_Request request;
    MPI_Issend(&rank, 1, MPI_INT, next, 0, WORLD, &request);
    MPI_Barrier(WORLD);
    MPI_Test(&request, &done, MPI_STATUS_IGNORE);
    CHECK(!done);
    MPI_Barrier(WORLD);
    MPI_Recv(&value, 1, MPI_INT, previous, 0, WORLD, MPI_STATUS_IGNORE);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    CHECK(value == previous);
}

static void exchanges(void) {
    int *values = pattern(HUGE, rank), own[SMALL];
    MPI_Status status;
    MPI_Sendrecv(values, SMALL, MPI_INT, rank, 4, own, SMALL, MPI_INT, rank, 4, WORLD, &status);
    CHECK(is_status(&status, rank, 4, SMALL) && is_pattern(own, SMALL, rank));
    MPI_Sendrecv_replace(values, HUGE, MPI_INT, next, 5, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &status);
    CHECK(is_status(&status, previous, 5, HUGE) && is_pattern(values, HUGE, previous));
    MPI_Sendrecv_replace(values, HUGE, MPI_INT, 0, 6, 0, 6, MPI_COMM_SELF, &status);
    CHECK(is_status(&status, 0, 6, HUGE) && is_pattern(values, HUGE, previous));
    MPI_Sendrecv_replace(values, SMALL, MPI_INT, MPI_PROC_NULL, 0, MPI_PROC_NULL, 0, WORLD, &status);
    CHECK(is_status(&status, MPI_PROC_NULL, MPI_ANY_TAG, 0) && is_pattern(values, SMALL, previous));
    free(values);
}

RUN(2, every_mode, buffered_sends_need_no_receiver, synchronous_sends_wait_for_the_receiver, exchanges)
