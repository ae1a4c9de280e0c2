/* Sending, receiving and probing. */
#include "quickest.h"

/* The communicator of each message that a matched probe has taken, for its error handler. */
static struct table messages = {MESSAGE};

#define SEND const void *buffer, int count, MPI_Datatype type, int dest, int tag, MPI_Comm comm
#define BLOCKING_SEND(name, mode) \
    int MPI_##name(SEND) { return RAISE(comm, ASK(host(send)(buffer, count, type, dest, tag, comm, mode, __func__))); }
#define REQUESTED_SEND(name, mode)                                                                           \
    int MPI_##name(SEND, MPI_Request *request) {                                                             \
        REQUIRE(comm, request, REQUEST);                                                                     \
        return RAISE(comm, keep(host(send)(buffer, count, type, dest, tag, comm, mode, __func__), request)); \
    }

int MPI_Send(SEND) { return quick_Send(buffer, count, type, dest, tag, comm); }

/* A ready send may be a standard one. */
BLOCKING_SEND(Rsend, BLOCKING)
BLOCKING_SEND(Ssend, BLOCKING | SYNCHRONOUS)
REQUESTED_SEND(Isend, NONBLOCKING)
REQUESTED_SEND(Irsend, NONBLOCKING)
REQUESTED_SEND(Issend, SYNCHRONOUS)
REQUESTED_SEND(Send_init, PERSISTENT)
REQUESTED_SEND(Rsend_init, PERSISTENT)
REQUESTED_SEND(Ssend_init, PERSISTENT | SYNCHRONOUS)

int MPI_Recv(void *buffer, int count, MPI_Datatype type, int source, int tag, MPI_Comm comm, MPI_Status *status) {
    return quick_Recv(buffer, count, type, source, tag, comm, status);
}

#define REQUESTED_RECEIVE(name, mode)                                                              \
    int MPI_##name(void *buffer, int count, MPI_Datatype type, int source, int tag, MPI_Comm comm, \
                   MPI_Request *request) {                                                         \
        REQUIRE(comm, request, REQUEST);                                                           \
        int answer = host(receive)(buffer, count, type, source, tag, comm, mode, NULL, __func__);  \
        return RAISE(comm, keep(answer, request));                                                 \
    }

REQUESTED_RECEIVE(Irecv, NONBLOCKING)
REQUESTED_RECEIVE(Recv_init, PERSISTENT)

int exchange(struct items out, int dest, int sendtag, struct items in, int source, int recvtag, MPI_Comm comm,
             MPI_Status *status, const char *call) {
    MPI_Request request;
    TRY(keep(host(receive)((void *)in.address, in.count, in.type, source, recvtag, comm, NONBLOCKING, NULL, call),
             &request));
    int error = ASK(host(send)(out.address, out.count, out.type, dest, sendtag, comm, BLOCKING, call));
    if (error)
        host(cancel)(request);
    struct completion done;
    TRY(ASK(host(await)(&request, 1, BLOCKING, &done, call)));
    give_status(status, done.status);
    return error ?: done.status.MPI_ERROR;
}

int MPI_Sendrecv(const void *sendbuf, int sendcount, MPI_Datatype sendtype, int dest, int sendtag, void *recvbuf,
                 int recvcount, MPI_Datatype recvtype, int source, int recvtag, MPI_Comm comm, MPI_Status *status) {
    struct items out = {sendbuf, sendcount, sendtype}, in = {recvbuf, recvcount, recvtype};
    return RAISE(comm, exchange(out, dest, sendtag, in, source, recvtag, comm, status, __func__));
}

int packed_size(int count, MPI_Datatype type, int *bytes) {
    struct measures measures;
    NEED(count >= 0, COUNT);
    TRY(host(measure_type)(type, 0, &measures));
    NEED(!__builtin_mul_overflow(measures.size, count, bytes), COUNT);
    return MPI_SUCCESS;
}

int packed_items(const void *address, MPI_Aint bytes, struct items *items) {
    enum { ROW = 1 << 30 };
    *items = (struct items){address, bytes > INT_MAX ? 1 : bytes, MPI_PACKED};
    if (bytes <= INT_MAX)
        return MPI_SUCCESS;
    int rows = bytes / ROW, rest = bytes % ROW;
    struct block blocks[] = {{MPI_PACKED, 0, ROW, rows, ROW}, {MPI_PACKED, bytes - rest, rest, 1}};
    TRY(keep(host(define_type)(blocks, 2, NATURAL, 0, 0), &items->type));
    return host(commit_type)(items->type);
}

/* Sends a packed copy of `in`. */
static int exchange_in_place(struct items in, int dest, int sendtag, int source, int recvtag, MPI_Comm comm,
                             MPI_Status *status, const char *call) {
    struct measures measures;
    MPI_Aint bytes;
    TRY(host(measure_type)(in.type, 0, &measures));
    NEED(in.count >= 0 && !__builtin_mul_overflow(measures.size, in.count, &bytes), COUNT);
    TEMPORARY void *aside = malloc(bytes ?: 1);
    NEED(aside, NO_MEM);
    TEMPORARY_ITEMS struct items out;
    TRY(packed_items(aside, bytes, &out));
    TRY(copy_locally(even(in.address, in.count, in.type), even(aside, out.count, out.type), call));
    return exchange(out, dest, sendtag, in, source, recvtag, comm, status, call);
}

int MPI_Sendrecv_replace(void *buffer, int count, MPI_Datatype type, int dest, int sendtag, int source, int recvtag,
                         MPI_Comm comm, MPI_Status *status) {
    struct items in = {buffer, count, type};
    return RAISE(comm, exchange_in_place(in, dest, sendtag, source, recvtag, comm, status, __func__));
}

static int probe(int source, int tag, MPI_Comm comm, int mode, int *flag, MPI_Message *message, MPI_Status *status,
                 const char *call) {
    NEED(flag && (message || !(mode & MATCHED)), ARG);
    MPI_Status unwanted;
    int answer = ASK(host(probe)(source, tag, comm, mode, status ?: &unwanted, call));
    *flag = answer != NOT_YET;
    if (answer < FIRST_HANDLE)
        return *flag ? answer : MPI_SUCCESS;
    *message = answer;
    return set_entry(&messages, answer, (void *)(intptr_t)comm);
}

int MPI_Probe(int source, int tag, MPI_Comm comm, MPI_Status *status) {
    return RAISE(comm, probe(source, tag, comm, BLOCKING, &(int){0}, NULL, status, __func__));
}

int MPI_Iprobe(int source, int tag, MPI_Comm comm, int *flag, MPI_Status *status) {
    return RAISE(comm, probe(source, tag, comm, NONBLOCKING, flag, NULL, status, __func__));
}

int MPI_Mprobe(int source, int tag, MPI_Comm comm, MPI_Message *message, MPI_Status *status) {
    return RAISE(comm, probe(source, tag, comm, BLOCKING | MATCHED, &(int){0}, message, status, __func__));
}

int MPI_Improbe(int source, int tag, MPI_Comm comm, int *flag, MPI_Message *message, MPI_Status *status) {
    return RAISE(comm, probe(source, tag, comm, MATCHED, flag, message, status, __func__));
}

static int receive_matched(void *buffer, int count, MPI_Datatype type, MPI_Message *message, int mode,
                           MPI_Status *status, MPI_Request *request, const char *call) {
    if (!message || !request)
        return handle_error(WORLD, MPI_ERR_REQUEST, call);
    MPI_Comm comm = (intptr_t)look_up(&messages, *message);
    int error = keep(ASK(host(receive)(buffer, count, type, *message, 0, comm, mode | MATCHED, status, call)), request);
    if (!error || error == MPI_ERR_TRUNCATE)
        *message = MPI_MESSAGE_NULL;
    return error ? handle_error(comm, error, call) : MPI_SUCCESS;
}

int MPI_Mrecv(void *buffer, int count, MPI_Datatype type, MPI_Message *message, MPI_Status *status) {
    MPI_Status unwanted;
    return receive_matched(buffer, count, type, message, BLOCKING, status ?: &unwanted, &(int){0}, __func__);
}

int MPI_Imrecv(void *buffer, int count, MPI_Datatype type, MPI_Message *message, MPI_Request *request) {
    return receive_matched(buffer, count, type, message, NONBLOCKING, NULL, request, __func__);
}
