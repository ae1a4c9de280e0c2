// ranks: 2
// checkpoints: 3
/* A call that gives one status leaves its MPI_ERROR alone, even if it fails. */
#include <mpi.h>

#include "check.h"

enum { UNTOUCHED = -77, TAG = 6 };
#define WORLD MPI_COMM_WORLD

static MPI_Status status;
static int other, pair[2];

/* Has the other rank's message on its way, and the status marked, before `call`. */
#define KEEPS(call, class)                                               \
    do {                                                                 \
        MPI_Send(pair, 2, MPI_INT, other, TAG, WORLD);                   \
        status = (MPI_Status){.MPI_ERROR = UNTOUCHED};                   \
        work(100000);                                                    \
        CHECK((call) == (class));                                        \
        CHECK(status.MPI_ERROR == UNTOUCHED && status.MPI_TAG == TAG);   \
    } while (0)

static MPI_Request *posted(int count) {
    static MPI_Request request;
    MPI_Irecv(pair, count, MPI_INT, other, TAG, WORLD, &request);
    return &request;
}

static int test(MPI_Request *request) {
    int error = MPI_SUCCESS;
    for (int is_done = 0; !is_done;)
        error = MPI_Test(request, &is_done, &status);
    return error;
}

int main(int argc, char **argv) {
    int index;
    MPI_Message message;
    MPI_Init(&argc, &argv);
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_rank(WORLD, &other);
    other = 1 - other;

    KEEPS(MPI_Probe(other, TAG, WORLD, &status) ?: MPI_Recv(pair, 2, MPI_INT, other, TAG, WORLD, &status), 0);
    KEEPS(MPI_Recv(pair, 1, MPI_INT, other, TAG, WORLD, &status), MPI_ERR_TRUNCATE);
    KEEPS(MPI_Mprobe(other, TAG, WORLD, &message, &status) ?: MPI_Mrecv(pair, 2, MPI_INT, &message, &status), 0);
    KEEPS(MPI_Sendrecv_replace(pair, 2, MPI_INT, MPI_PROC_NULL, 0, other, TAG, WORLD, &status), 0);
    KEEPS(MPI_Wait(posted(2), &status), 0);
    KEEPS(MPI_Wait(posted(1), &status), MPI_ERR_TRUNCATE);
    KEEPS(MPI_Waitany(1, posted(2), &index, &status), 0);
    KEEPS(test(posted(2)), 0);

    CHECK(MPI_Wait(&(MPI_Request){MPI_REQUEST_NULL}, &status) == 0 && status.MPI_ERROR == MPI_SUCCESS);
    return MPI_Finalize();
}
