/* The leader reads each window of a collective read once, and answers each batch with its bytes. An answer is short if
 * the file ends within the batch. */
#include "aggregation.h"

static int ask(struct progress *progress, MPI_Request *request) {
    const struct transfer *transfer = progress->transfer;
    struct batch *batch = progress->batch;
    cut_batch(&progress->view, batch);
    int bytes = data_of(batch) - (char *)batch;
    return send_bytes(transfer->file, transfer->file->leader, batch, bytes, request, transfer->call);
}

/* The next batch is on its way before the answer to one has come. */
int request_reads(struct progress *progress) {
    const struct transfer *transfer = progress->transfer;
    const struct batch *batch = progress->batch;
    char *spare = (char *)&progress->batch->pieces[least(transfer->bytes, MOST_PIECES)];
    MPI_Request question, answer;
    TRY(ask(progress, &question));
    for (bool is_last = false, has_ended = false; !is_last;) {
        MPI_Count wanted = batch->bytes;
        is_last = batch->next == NO_MORE;
        char *data = (has_ended ? NULL : in_place(&progress->stream, wanted)) ?: spare;
        TRY(receive_bytes(transfer->file, transfer->file->leader, data, wanted, &answer, transfer->call));
        TRY(await_each(&question, 1, transfer->call));
        if (!is_last)
            TRY(ask(progress, &question));
        struct completion done;
        TRY(ASK(host(await)(&answer, 1, BLOCKING, &done, transfer->call)) ?: done.status.MPI_ERROR);
        if (!has_ended)
            give(&progress->stream, data, done.status.__bytes);
        has_ended |= done.status.__bytes < wanted;
    }
    return MPI_SUCCESS;
}

struct service {
    struct aggregator *aggregator;
    struct sieve sieve;
    /* Where the members' ranges begin and end in this window. */
    uint32_t low, high;
    unsigned answers;
    int error;
};

static void enter_window(struct service *service, MPI_Offset lowest) {
    const struct aggregator *aggregator = service->aggregator;
    service->low = service->high = lowest - aggregator->base;
    for (int member = 0; member < aggregator->file->size; member++) {
        MPI_Offset end = least(aggregator->shares[member].end - aggregator->base, WINDOW_BYTES);
        if (is_in_window(aggregator, member) && end > service->high)
            service->high = end;
    }
}

/* A batch lies outside its member's range only if the filetype goes backwards, or overlaps itself. */
static uint32_t fetch(struct service *service, int member, const struct batch *batch, char *data) {
    struct sieve *sieve = &service->sieve;
    service->aggregator->shares[member].next = batch->next;
    if (!service->error && (sieve->base != batch->base || batch->low < sieve->low || batch->high > sieve->high)) {
        service->low = least(service->low, batch->low);
        service->high = batch->high > service->high ? batch->high : service->high;
        service->error = fill_sieve(service->aggregator->file, sieve, batch->base, service->low, service->high);
    }
    return service->error ? 0 : sift(sieve, batch, data);
}

static void serve_self(struct service *service) {
    struct progress *own = service->aggregator->own;
    cut_batch(&own->view, own->batch);
    char *data = in_place(&own->stream, own->batch->bytes) ?: data_of(own->batch);
    int self = service->aggregator->file->rank;
    uint32_t found = fetch(service, self, own->batch, data);
    give(&own->stream, data, found);
    if (found < own->batch->bytes)
        service->aggregator->shares[self].next = NO_MORE;
}

static int serve(struct service *service, int member) {
    struct aggregator *aggregator = service->aggregator;
    unsigned slot = service->answers++ % SLOTS;
    struct batch *batch = &aggregator->slots[slot].batch;
    TRY(await_each(&aggregator->requests[slot], 1, aggregator->call));
    TRY(receive_bytes(aggregator->file, member, batch, sizeof *aggregator->slots, NULL, aggregator->call));
    uint32_t found = fetch(service, member, batch, data_of(batch));
    return send_bytes(aggregator->file, member, data_of(batch), found, &aggregator->requests[slot], aggregator->call);
}

/* The leader serves itself last, while its answers travel. */
int serve_reads(struct aggregator *aggregator) {
    const struct file *file = aggregator->file;
    struct service service = {aggregator, {aggregator->window, NO_MORE}};
    for (MPI_Offset lowest; (lowest = choose_window(aggregator)) != NO_MORE;) {
        enter_window(&service, lowest);
        for (int member = 0; member < file->size; member++)
            while (member != file->rank && is_in_window(aggregator, member))
                TRY(serve(&service, member));
        while (is_in_window(aggregator, file->rank))
            serve_self(&service);
    }
    return await_each(aggregator->requests, SLOTS, aggregator->call) ?: service.error;
}
