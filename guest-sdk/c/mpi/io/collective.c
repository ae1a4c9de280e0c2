/* Chooses how a collective transfer is carried out. The choice depends only on the members' arguments. */
#include "aggregation.h"

/* COMPARED asks for the members' runs, and one of the other plans follows it. */
enum plan { ALONE, AGGREGATED, ABANDONED, COMPARED };

/* A read is aggregated only if it wants at least one byte in so many, since the leader also reads the gaps. */
enum { SPARSEST = 16 };

static bool is_one_small_batch(const struct progress *progress) {
    const struct cursor *view = &progress->view;
    MPI_Offset base = window_of(view->runs->offset);
    bool is_so = progress->transfer->bytes < LARGE_BYTES && view->next == view->end;
    for (const struct run *run = view->runs; is_so && run < view->runs + view->count; run++)
        is_so = run->offset >= base && run->offset + run->length - base <= WINDOW_BYTES;
    return is_so;
}

static int describe(struct progress *progress, struct share *share) {
    const struct transfer *transfer = progress->transfer;
    const struct run *first = current_run(&progress->view);
    if (!first)
        return progress->view.error;
    MPI_Offset last;
    TRY(offset_at(&transfer->file->view, transfer->position + transfer->bytes - 1, &last) ?: allocate_batch(progress));
    MPI_Count listed = progress->view.next - transfer->position;
    *share = (struct share){first->offset, last + 1, transfer->bytes, listed / progress->view.count,
                            transfer->writes && is_one_small_batch(progress)};
    return MPI_SUCCESS;
}

static int by_offset(const void *first, const void *second) {
    const struct share *left = first, *right = second;
    return (left->next > right->next) - (left->next < right->next);
}

/* Writes that may overlap are always aggregated, so that the highest rank wins whatever the timing. */
static enum plan choose(struct share *shares, int size, bool writes) {
    qsort(shares, size, sizeof *shares, by_offset);
    MPI_Offset end = 0;
    double bytes = 0, runs = 0;
    bool are_apart = true, has_gone_ahead = false;
    int active = 0;
    for (; active < size && shares[active].bytes > 0; active++) {
        are_apart &= shares[active].next >= end;
        has_gone_ahead |= shares[active].goes_ahead;
        end = shares[active].end > end ? shares[active].end : end;
        bytes += shares[active].bytes;
        runs += (double)shares[active].bytes / shares[active].run_length;
    }
    if (active <= 1)
        return ALONE;
    bool is_sparse = end - shares->next > bytes * SPARSEST;
    if (are_apart && (is_sparse || bytes / active >= LARGE_BYTES))
        return ALONE;
    bool has_long_runs = bytes / runs >= LARGE_BYTES;
    if (writes)
        return has_long_runs && !has_gone_ahead ? COMPARED : AGGREGATED;
    return is_sparse || has_long_runs ? ALONE : AGGREGATED;
}

static int gather(const struct transfer *transfer, const struct share *own, struct share *shares) {
    const struct file *file = transfer->file;
    struct collective collective = {GATHER, file->comm, file->leader, .send = even(own, sizeof *own, MPI_BYTE),
                                    .receive = even(shares, sizeof *own, MPI_BYTE)};
    return run_collective(&collective, NULL, transfer->call);
}

static bool awaits_plan(const struct share *share) { return share->bytes > 0 && !share->goes_ahead; }

/* Leaves in `shares` only those that go through the leader. */
static int announce(const struct transfer *transfer, enum plan plan, struct share *shares) {
    const struct file *file = transfer->file;
    for (int member = 0; member < file->size; member++) {
        if (member != file->rank && awaits_plan(&shares[member]))
            TRY(send_bytes(file, member, &plan, sizeof plan, NULL, transfer->call));
        /* Receiving into no room drops a batch. */
        if (member != file->rank && shares[member].goes_ahead && plan == ABANDONED)
            receive_bytes(file, member, NULL, 0, NULL, transfer->call);
        if (plan == ALONE && !shares[member].goes_ahead)
            shares[member].next = NO_MORE;
    }
    return MPI_SUCCESS;
}

static int compare(const struct transfer *transfer, enum plan *plan) {
    TEMPORARY struct run *runs = allocate_runs(transfer->file);
    bool are_apart = false;
    if (runs)
        TRY(announce(transfer, COMPARED, transfer->file->shares) ?: compare_runs(transfer, runs, &are_apart));
    *plan = are_apart ? ALONE : AGGREGATED;
    return MPI_SUCCESS;
}

static int aggregate(struct aggregator *aggregator, struct progress *own) {
    const struct transfer *transfer = own->transfer;
    aggregator->own = own;
    aggregator->file = transfer->file;
    aggregator->call = transfer->call;
    aggregator->shares = transfer->file->shares;
    memset(aggregator->requests, 0, sizeof aggregator->requests);
    TRY(lock_file(transfer->file, transfer->writes, transfer->call));
    int error = transfer->writes ? gather_writes(aggregator) : serve_reads(aggregator);
    return unlock_file(transfer->file, transfer->call) ?: error;
}

static int lead(struct progress *progress, const struct share *own) {
    const struct transfer *transfer = progress->transfer;
    const struct file *file = transfer->file;
    struct share *shares = file->shares, *sorted = shares + file->size;
    TRY(gather(transfer, own, shares));
    enum plan plan = choose(memcpy(sorted, shares, file->size * sizeof *shares), file->size, transfer->writes);
    if (plan == COMPARED)
        TRY(compare(transfer, &plan));
    bool aggregates = plan == AGGREGATED;
    for (int member = 0; member < file->size; member++)
        aggregates |= shares[member].goes_ahead;
    TEMPORARY struct aggregator *aggregator = aggregates ? malloc(sizeof *aggregator) : NULL;
    plan = aggregates && !aggregator ? ABANDONED : plan;
    TRY(announce(transfer, plan, shares));
    NEED(plan != ABANDONED, NO_MEM);
    TRY(aggregates ? aggregate(aggregator, progress) : MPI_SUCCESS);
    return plan == ALONE && awaits_plan(own) ? proceed_alone(progress) : MPI_SUCCESS;
}

static int receive_plan(const struct transfer *transfer, enum plan *plan) {
    return receive_bytes(transfer->file, transfer->file->leader, plan, sizeof *plan, NULL, transfer->call);
}

static int follow(struct progress *progress, const struct share *own) {
    const struct transfer *transfer = progress->transfer;
    enum plan plan = own->goes_ahead ? AGGREGATED : ABANDONED;
    TRY(gather(transfer, own, NULL));
    if (awaits_plan(own))
        TRY(receive_plan(transfer, &plan));
    if (plan == COMPARED)
        TRY(send_runs(transfer) ?: receive_plan(transfer, &plan));
    if (plan == ABANDONED)
        return MPI_SUCCESS;
    return plan == ALONE ? proceed_alone(progress) : transfer->writes ? send_writes(progress) : request_reads(progress);
}

/* When any member returns, the whole transfer is complete, and all members have heard of any failure. Only if none of
 * them can write, and there is nothing to aggregate, do they not meet at all. */
int transfer_together(struct transfer *transfer, int error) {
    const struct file *file = transfer->file;
    if (file->size == 1 || (file->mode & MPI_MODE_RDONLY && !file->has_fine_view))
        return error ?: transfer_alone(transfer);
    if (error)
        transfer->bytes = transfer->position = 0;
    struct progress progress;
    struct share own = {NO_MORE};
    start_progress(&progress, transfer);
    error = error ?: describe(&progress, &own);
    int outcome = leads(file) ? lead(&progress, &own) : follow(&progress, &own);
    return agree(file, end_progress(&progress, error ?: outcome), transfer->writes, transfer->call);
}
