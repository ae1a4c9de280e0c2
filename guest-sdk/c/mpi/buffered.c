/* Buffered sends: a message is packed into the attached buffer, and sent from there. */
#include "library.h"

#include <pthread.h>

/* The messages in the buffer, in the order of their addresses. */
struct parcel {
    struct parcel *next;
    MPI_Request request;
    int size;
    char bytes[];
};
_Static_assert(sizeof(struct parcel) + 2 * _Alignof(struct parcel) <= MPI_BSEND_OVERHEAD, "the overhead is too low");

struct order {
    struct items items;
    int dest, tag;
    MPI_Comm comm;
};

static pthread_mutex_t guard = PTHREAD_MUTEX_INITIALIZER;
static bool is_attached;
static char *space;
static int space_size;
static struct parcel *parcels;
/* Those of persistent requests. */
static struct table orders = {REQUEST};

/* Takes the parcel out of the list if it has been sent. */
static bool reclaim(struct parcel **link, int mode, const char *call) {
    struct completion done;
    if (ASK(host(await)(&(*link)->request, 1, mode, &done, call)) == NOT_YET)
        return false;
    *link = (*link)->next;
    return true;
}

static void reclaim_all(int mode, const char *call) {
    for (struct parcel **link = &parcels; *link;)
        if (!reclaim(link, mode, call))
            link = &(*link)->next;
}

/* Adds a parcel in the first gap that is large enough, and returns the link to it. */
static struct parcel **find_room(int size) {
    uint64_t start = (uintptr_t)space;
    for (struct parcel **link = &parcels;; link = &(*link)->next) {
        start = __builtin_align_up(start, _Alignof(struct parcel));
        if (start + sizeof(struct parcel) + size <= (*link ? (uintptr_t)*link : (uintptr_t)space + space_size)) {
            struct parcel *parcel = (struct parcel *)(uintptr_t)start;
            *parcel = (struct parcel){*link, MPI_REQUEST_NULL, size};
            *link = parcel;
            return link;
        }
        if (!*link)
            return NULL;
        start = (uintptr_t)((*link)->bytes + (*link)->size);
    }
}

static int send_from_buffer(const struct order *order, int size, const char *call) {
    struct parcel **link = find_room(size);
    if (!link) {
        reclaim_all(QUIET, call);
        NEED(link = find_room(size), BUFFER);
    }
    struct parcel *parcel = *link;
    const struct items *items = &order->items;
    struct side packed = even(parcel->bytes, size, MPI_PACKED);
    int error = copy_locally(even(items->address, items->count, items->type), packed, call);
    if (!error) {
        int answer =
            host(send)(parcel->bytes, size, MPI_PACKED, order->dest, order->tag, order->comm, NONBLOCKING, call);
        error = keep(answer, &parcel->request);
    }
    reclaim(link, QUIET, call);
    return error;
}

static int send_buffered(const struct order *order, const char *call) {
    int size;
    NEED(find_comm(order->comm), COMM);
    TRY(packed_size(order->items.count, order->items.type, &size));
    if (order->dest == MPI_PROC_NULL)
        return MPI_SUCCESS;
    pthread_mutex_lock(&guard);
    int error = send_from_buffer(order, size, call);
    pthread_mutex_unlock(&guard);
    return error;
}

#define SEND const void *buffer, int count, MPI_Datatype type, int dest, int tag, MPI_Comm comm
#define ORDER (struct order){{buffer, count, type}, dest, tag, comm}

int MPI_Bsend(SEND) { return RAISE(comm, send_buffered(&ORDER, __func__)); }

int MPI_Ibsend(SEND, MPI_Request *request) {
    REQUIRE(comm, request, REQUEST);
    TRY_OR_RAISE(comm, send_buffered(&ORDER, __func__));
    return RAISE(comm, keep(host(send)(NULL, 0, MPI_BYTE, MPI_PROC_NULL, 0, comm, NONBLOCKING, __func__), request));
}

static int prepare(struct order model, MPI_Request *request, const char *call) {
    NEED(request, REQUEST);
    /* A standard send that is never started has the host check the arguments. */
    struct items items = model.items;
    TRY(keep(host(send)(items.address, items.count, items.type, model.dest, model.tag, model.comm, PERSISTENT, call),
             request));
    host(free_request)(*request);
    TRY(keep(host(send)(NULL, 0, MPI_BYTE, MPI_PROC_NULL, 0, model.comm, PERSISTENT, call), request));
    struct order *order = malloc(sizeof *order);
    NEED(order, NO_MEM);
    *order = model;
    /* The program may free its datatype and its communicator, and still start the request. */
    const struct comm *comm = find_comm(model.comm);
    order->comm = MPI_COMM_NULL;
    TRY(make_comm(comm, comm->context, comm->local, comm->remote, &order->comm));
    retain_type(items.type);
    return set_entry(&orders, *request, order);
}

int MPI_Bsend_init(SEND, MPI_Request *request) { return RAISE(comm, prepare(ORDER, request, __func__)); }

int start_if_buffered(MPI_Request request, MPI_Comm *comm, const char *call) {
    const struct order *order = look_up(&orders, request);
    if (!order)
        return MPI_SUCCESS;
    *comm = order->comm;
    return send_buffered(order, call);
}

void forget_if_buffered(MPI_Request request) {
    struct order *order = look_up(&orders, request);
    if (order) {
        set_entry(&orders, request, NULL);
        release_type(order->items.type);
        destroy_comm(order->comm);
        free(order);
    }
}

int MPI_Buffer_attach(void *buffer, int size) {
    REQUIRE(WORLD, size >= 0, ARG);
    REQUIRE(WORLD, (buffer || size == 0) && is_in_memory(buffer, size), BUFFER);
    pthread_mutex_lock(&guard);
    bool was_attached = is_attached;
    if (!was_attached)
        is_attached = true, space = buffer, space_size = size;
    pthread_mutex_unlock(&guard);
    REQUIRE(WORLD, !was_attached, BUFFER);
    return MPI_SUCCESS;
}

void drain_buffer(const char *call) {
    pthread_mutex_lock(&guard);
    reclaim_all(BLOCKING, call);
    is_attached = false, space = NULL, space_size = 0;
    pthread_mutex_unlock(&guard);
}

int MPI_Buffer_detach(void *buffer, int *size) {
    REQUIRE(WORLD, buffer && size, ARG);
    *(void **)buffer = space;
    *size = space_size;
    drain_buffer(__func__);
    return MPI_SUCCESS;
}
