/* The calls that read and write, except for the non-blocking collective ones. */
#include "transfer.h"

/* A send to nobody checks the count, the datatype, and that the buffer is in the rank's memory. */
static int check_buffer(const struct transfer *transfer) {
    struct items items = transfer->items;
    return ASK(host(send)(items.address, items.count, items.type, MPI_PROC_NULL, 0, transfer->file->comm, BLOCKING,
                          transfer->call));
}

static int measure(struct transfer *transfer) {
    const struct view *view = &transfer->file->view;
    struct items items = transfer->items;
    MPI_Count size, bytes;
    TRY(check_mode(transfer->file, transfer->writes) ?: check_buffer(transfer));
    TRY(stored_size(view->form, items.type, &size));
    NEED(!__builtin_mul_overflow(size, items.count, &bytes), COUNT);
    /* A view that shows nothing is at its end from the start. */
    transfer->bytes = view->measures.size == 0 && !transfer->writes ? 0 : bytes;
    return MPI_SUCCESS;
}

/* The last member knows the sum of all lengths, and advances the shared pointer by it. */
static int take_turn(struct transfer *transfer) {
    const struct file *file = transfer->file;
    MPI_Offset end = 0, start = 0;
    struct collective sums = {SCAN, file->comm, .op = MPI_SUM, .send = even(&transfer->bytes, 1, MPI_OFFSET),
                              .receive = even(&end, 1, MPI_OFFSET)};
    TRY(run_collective(&sums, NULL, transfer->call));
    int last = file->size - 1;
    int error = file->rank == last ? advance_shared(file, end, &start, transfer->call) : MPI_SUCCESS;
    TRY(broadcast(file->comm, last, &start, sizeof start, transfer->call));
    transfer->position = start + end - transfer->bytes;
    return error;
}

int prepare(struct transfer *transfer, enum pointer pointer, MPI_Offset etypes) {
    struct file *file = transfer->file;
    int error = measure(transfer);
    if (pointer == ORDERED)
        error = take_turn(transfer) ?: error;
    TRY(error ?: pointer == EXPLICIT || pointer == INDIVIDUAL ? check_random_access(file) : MPI_SUCCESS);
    if (pointer == EXPLICIT)
        NEED(!__builtin_mul_overflow(etypes, file->view.etype_size, &transfer->position), ARG);
    else if (pointer == INDIVIDUAL)
        transfer->position = __atomic_fetch_add(&file->own_pointer, transfer->bytes, __ATOMIC_RELAXED);
    else if (pointer == SHARED)
        TRY(advance_shared(file, transfer->bytes, &transfer->position, transfer->call));
    return check_range(&file->view, transfer->position, transfer->bytes);
}

static int alone(struct transfer *transfer, enum pointer pointer, MPI_Offset etypes, MPI_Status *status) {
    int error = prepare(transfer, pointer, etypes) ?: transfer_alone(transfer);
    give_status(status, status_of(transfer, error));
    return error;
}

static int together(struct transfer *transfer, enum pointer pointer, MPI_Offset etypes, MPI_Status *status) {
    await_jobs(transfer->file);
    int error = transfer_together(transfer, prepare(transfer, pointer, etypes));
    give_status(status, status_of(transfer, error));
    return error;
}

/* It waits for no other rank, and a write only for a copy, so it is carried out when it starts. */
static int start_alone(struct transfer *transfer, enum pointer pointer, MPI_Offset etypes, MPI_Request *request) {
    NEED(request, ARG);
    *request = MPI_REQUEST_NULL;
    TRY(prepare(transfer, pointer, etypes) ?: transfer_alone(transfer));
    TRY(pending_request(transfer->file->object.handle, request));
    finish_request(*request, status_of(transfer, MPI_SUCCESS));
    return MPI_SUCCESS;
}

/* Tells the split collectives apart, and is never 0. */
static int split_of(enum pointer pointer, bool writes) { return 1 + 2 * pointer + writes; }

/* The standard lets the first half of a split collective do all of it. */
static int begin_split(struct transfer *transfer, enum pointer pointer, MPI_Offset etypes) {
    struct file *file = transfer->file;
    NEED(!file->split, OTHER);
    TRY(together(transfer, pointer, etypes, &file->split_status));
    file->split = split_of(pointer, transfer->writes);
    return MPI_SUCCESS;
}

static int end_split(struct file *file, int split, MPI_Status *status) {
    NEED(file->split == split, OTHER);
    file->split = 0;
    give_status(status, file->split_status);
    return MPI_SUCCESS;
}

#define DEFINE_SPLIT(name, Buffer, writes, pointer)                                                           \
    int MPI_File_##name##_begin(MPI_File handle, AT_##pointer Buffer *buffer, int count, MPI_Datatype type) { \
        WITH_FILE(handle);                                                                                    \
        return RAISE(handle, begin_split(TRANSFER(writes), pointer, OFFSET_##pointer));                       \
    }                                                                                                         \
    int MPI_File_##name##_end(MPI_File handle, Buffer *buffer, MPI_Status *status) {                          \
        WITH_FILE(handle);                                                                                    \
        return RAISE(handle, end_split(file, split_of(pointer, writes), status));                             \
    }

#define DEFINE_DIRECTION(verb, Buffer, writes)                                        \
    DEFINE_ACCESS(verb##_at, Buffer, writes, EXPLICIT, alone, MPI_Status)             \
    DEFINE_ACCESS(verb, Buffer, writes, INDIVIDUAL, alone, MPI_Status)                \
    DEFINE_ACCESS(verb##_shared, Buffer, writes, SHARED, alone, MPI_Status)           \
    DEFINE_ACCESS(verb##_at_all, Buffer, writes, EXPLICIT, together, MPI_Status)      \
    DEFINE_ACCESS(verb##_all, Buffer, writes, INDIVIDUAL, together, MPI_Status)       \
    DEFINE_ACCESS(verb##_ordered, Buffer, writes, ORDERED, together, MPI_Status)      \
    DEFINE_ACCESS(i##verb##_at, Buffer, writes, EXPLICIT, start_alone, MPI_Request)   \
    DEFINE_ACCESS(i##verb, Buffer, writes, INDIVIDUAL, start_alone, MPI_Request)      \
    DEFINE_ACCESS(i##verb##_shared, Buffer, writes, SHARED, start_alone, MPI_Request) \
    DEFINE_SPLIT(verb##_at_all, Buffer, writes, EXPLICIT)                             \
    DEFINE_SPLIT(verb##_all, Buffer, writes, INDIVIDUAL)                              \
    DEFINE_SPLIT(verb##_ordered, Buffer, writes, ORDERED)

DEFINE_DIRECTION(read, void, false)
DEFINE_DIRECTION(write, const void, true)
