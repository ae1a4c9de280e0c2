// ranks: 2
#include "mpi_check.h"
#include <limits.h>

#define IGNORED MPI_STATUS_IGNORE
#define OUTSIDE ((void *)0xfff00000)

static int values[8];

static void return_errors(void) { MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN); }

static void messages(void) {
    MPI_Request request = 12345;
    FAILS(MPI_Send(values, 1, MPI_INT, size, 0, WORLD), RANK);
    FAILS(MPI_Send(values, 1, MPI_INT, MPI_ANY_SOURCE, 0, WORLD), RANK);
    FAILS(MPI_Send(values, -1, MPI_INT, 0, 0, WORLD), COUNT);
    FAILS(MPI_Send(values, INT_MAX, MPI_DOUBLE, 0, 0, WORLD), BUFFER);
    MPI_Datatype vast;
    MPI_Type_contiguous(INT_MAX, MPI_DOUBLE, &vast);
    MPI_Type_commit(&vast);
    FAILS(MPI_Send(values, INT_MAX, vast, 0, 0, WORLD), COUNT);
    MPI_Type_free(&vast);
    FAILS(MPI_Send(values, INT_MAX, MPI_CHAR, 0, 0, WORLD), BUFFER);
    FAILS(MPI_Send(NULL, 1, MPI_INT, 0, 0, WORLD), BUFFER);
    FAILS(MPI_Send((int *)(100 * sizeof(int)), 1, MPI_INT, 0, 0, WORLD), BUFFER);
    FAILS(MPI_Send(values, 1, MPI_INT, 0, MPI_ANY_TAG, WORLD), TAG);
    FAILS(MPI_Send(values, 1, MPI_SUM, 0, 0, WORLD), TYPE);
    FAILS(MPI_Send(values, 1, MPI_INT, 0, 0, MPI_COMM_NULL), COMM);
    FAILS(MPI_Recv(OUTSIDE, 1, MPI_INT, 0, 0, WORLD, IGNORED), BUFFER);
    FAILS(MPI_Recv(values, 1, MPI_INT, -7, 0, WORLD, IGNORED), RANK);
    FAILS(MPI_Probe(0, -5, WORLD, IGNORED), TAG);
    FAILS(MPI_Sendrecv(values, 1, MPI_INT, 9, 0, values + 1, 1, MPI_INT, next, 0, WORLD, IGNORED), RANK);
    FAILS(MPI_Bsend(values, 1, MPI_INT, 0, 0, WORLD), BUFFER);
    FAILS(MPI_Isend(values, 1, MPI_INT, 0, 0, WORLD, NULL), REQUEST);
    FAILS(MPI_Wait(&request, IGNORED), REQUEST);
    FAILS(MPI_Waitany(2, OUTSIDE, values, IGNORED), REQUEST);
    FAILS(MPI_Mrecv(values, 1, MPI_INT, &(MPI_Message){MPI_MESSAGE_NULL}, IGNORED), REQUEST);
    MPI_Recv_init(values, 1, MPI_INT, 0, 99, WORLD, &request);
    MPI_Start(&request);
    FAILS(MPI_Start(&request), REQUEST);
    MPI_Cancel(&request);
    MPI_Request stale = request;
    MPI_Request_free(&request);
    FAILS(MPI_Cancel(&stale), REQUEST);
}

static void truncation(void) {
    for (int count = SMALL; count <= LARGE; count += LARGE - SMALL) {
        int *out = pattern(count, rank), in[3] = {0, 0, -1};
        MPI_Request requests[2];
        MPI_Status statuses[2];
        MPI_Isend(out, count, MPI_INT, next, 0, WORLD, &requests[0]);
        MPI_Irecv(in, 2, MPI_INT, previous, 0, WORLD, &requests[1]);
        FAILS(MPI_Waitall(2, requests, statuses), IN_STATUS);
        CHECK(statuses[0].MPI_ERROR == MPI_SUCCESS && statuses[1].MPI_ERROR == MPI_ERR_TRUNCATE);
        CHECK(is_pattern(in, 2, previous) && in[2] == -1);
        FAILS(MPI_Sendrecv(out, count, MPI_INT, next, 0, NULL, 0, MPI_INT, previous, 0, WORLD, IGNORED), TRUNCATE);
        free(out);
    }
    CHECK(MPI_Bcast(values, 2 - rank, MPI_INT, 0, WORLD) == (rank ? MPI_ERR_TRUNCATE : MPI_SUCCESS));
}

static void collectives(void) {
    FAILS(MPI_Bcast(values, 1, MPI_INT, size, WORLD), ROOT);
    FAILS(MPI_Bcast(MPI_IN_PLACE, 1, MPI_INT, 0, WORLD), BUFFER);
    int none = 0, single = 1;
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    FAILS(MPI_Alltoallv(&none, &single, &none, MPI_INT, MPI_IN_PLACE, &single, &none, MPI_INT, MPI_COMM_SELF), BUFFER);
    CHECK(!MPI_Alltoallv(NULL, &none, &none, MPI_INT, MPI_IN_PLACE, &none, &none, MPI_INT, MPI_COMM_SELF));
    FAILS(MPI_Allreduce(values, values + 4, 1, MPI_FLOAT, MPI_BAND, WORLD), OP);
    FAILS(MPI_Allreduce(values, values + 4, 1, MPI_INT, MPI_REPLACE, WORLD), OP);
    FAILS(MPI_Allreduce(values, values + 4, 1, MPI_INT, MPI_OP_NULL, WORLD), OP);
    FAILS(MPI_Allreduce(values, NULL, 1, MPI_INT, MPI_SUM, WORLD), BUFFER);
    FAILS(MPI_Allgatherv(values, 1, MPI_INT, values, NULL, NULL, MPI_INT, WORLD), ARG);
    FAILS(MPI_Allgatherv(values, 1, MPI_INT, values, (int[]){1, -1}, (int[]){0, 1}, MPI_INT, WORLD), COUNT);
    FAILS(MPI_Allgatherv(values, 1, MPI_INT, values, (int[]){1, 1}, (int[]){0, 1 << 30}, MPI_INT, WORLD), BUFFER);
    FAILS(MPI_Neighbor_allgather(values, 1, MPI_INT, values + 4, 1, MPI_INT, WORLD), TOPOLOGY);
}

static void objects(void) {
    MPI_Datatype type = MPI_INT, nested = MPI_INT;
    MPI_Comm comm = WORLD;
    MPI_Group group, made;
    FAILS(MPI_Type_free(&type), TYPE);
    FAILS(MPI_Type_contiguous(-1, MPI_INT, &type), COUNT);
    FAILS(MPI_Type_vector(INT_MAX, INT_MAX, 1, MPI_INT, &type), COUNT);
    FAILS(MPI_Type_create_subarray(1, (int[]){4}, (int[]){3}, (int[]){2}, MPI_ORDER_C, MPI_INT, &type), ARG);
    MPI_Type_vector(2, 1, 1 << 28, MPI_INT, &type);
    FAILS(MPI_Send(values, 1, type, 0, 0, WORLD), TYPE);
    MPI_Type_commit(&type);
    FAILS(MPI_Send(values, 1, type, 0, 0, WORLD), BUFFER);
    MPI_Type_free(&type);
    int depth = 0;
    while (MPI_Type_contiguous(1, nested, &nested) == MPI_SUCCESS)
        depth++;
    CHECK(depth == 128);
    FAILS(MPI_Pack(values, 2, MPI_INT, values + 4, 7, &(int){0}, WORLD), TRUNCATE);
    FAILS(MPI_Comm_free(&comm), COMM);
    FAILS(MPI_Comm_split(WORLD, -3, 0, &comm), ARG);
    FAILS(MPI_Comm_set_attr(WORLD, MPI_TAG_UB, NULL), KEYVAL);
    FAILS(MPI_Comm_adapt_commit(), OTHER);
    FAILS(MPI_Comm_adapt_begin(&comm, &comm, values, values, values), OTHER);
    FAILS(MPI_Cart_create(WORLD, 1, (int[]){3}, values, 0, &comm), TOPOLOGY);
    FAILS(MPI_Dims_create(7, 2, (int[]){2, 0}), DIMS);
    MPI_Comm_group(WORLD, &group);
    FAILS(MPI_Group_incl(group, 2, (int[]){1, 1}, &made), RANK);
    MPI_Group_free(&group);
    FAILS(MPI_Group_size(group, values), GROUP);
    FAILS(MPI_Info_delete(MPI_INFO_ENV, "absent"), INFO_NOKEY);
}

static void windows(void) {
    MPI_Win win;
    FAILS(MPI_Win_create(OUTSIDE, 4, 1, MPI_INFO_NULL, WORLD, &win), BASE);
    MPI_Win_create(values, sizeof values, sizeof(int), MPI_INFO_NULL, WORLD, &win);
    MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);
    FAILS(MPI_Put(&rank, 1, MPI_INT, next, 0, 1, MPI_INT, win), RMA_SYNC);
    FAILS(MPI_Win_unlock(next, win), RMA_SYNC);
    MPI_Win_fence(0, win);
    FAILS(MPI_Put(&rank, 1, MPI_INT, next, 8, 1, MPI_INT, win), RMA_RANGE);
    FAILS(MPI_Put(&rank, 1, MPI_INT, size, 0, 1, MPI_INT, win), RANK);
    FAILS(MPI_Get(OUTSIDE, 1, MPI_INT, next, 0, 1, MPI_INT, win), BUFFER);
    FAILS(MPI_Accumulate(&rank, 1, MPI_INT, next, 0, 1, MPI_FLOAT, MPI_SUM, win), TYPE);
    MPI_Win_free(&win);

    MPI_Win_create_dynamic(MPI_INFO_NULL, WORLD, &win);
    MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);
    MPI_Win_lock(MPI_LOCK_SHARED, next, 0, win);
    MPI_Put(&rank, 1, MPI_INT, next, (MPI_Aint)values, 1, MPI_INT, win);
    FAILS(MPI_Win_unlock(next, win), RMA_RANGE);
    MPI_Win_free(&win);
}

static int reported;

static void remember(MPI_Comm *comm, int *code, ...) { reported = *code; }

static void handlers_and_codes(void) {
    MPI_Comm first, second;
    MPI_Errhandler handler;
    int class, code, length;
    char text[MPI_MAX_ERROR_STRING];
    MPI_Comm_dup(WORLD, &first);
    MPI_Comm_create_errhandler(remember, &handler);
    MPI_Comm_set_errhandler(first, handler);
    MPI_Errhandler_free(&handler);
    MPI_Comm_dup(first, &second);
    MPI_Comm_free(&first);
    FAILS(MPI_Send(values, 1, MPI_INT, 0, -4, second), TAG);
    CHECK(reported == MPI_ERR_TAG);
    MPI_Add_error_class(&class);
    MPI_Add_error_code(class, &code);
    MPI_Add_error_string(code, "out of cheese");
    MPI_Comm_call_errhandler(second, code);
    MPI_Error_string(reported, text, &length);
    CHECK(class_of(reported) == class && !strcmp(text, "out of cheese"));
    MPI_Comm_free(&second);
}

RUN(10, return_errors, messages, truncation, collectives, objects, windows, handlers_and_codes)
