/* The start and the end of any transfer, and one that a rank carries out by itself. */
#include "transfer.h"

/* An initializer would also clear the cursors' lists, which takes as long as the rest of a small access. */
void start_progress(struct progress *progress, struct transfer *transfer) {
    const struct view *view = &transfer->file->view;
    progress->transfer = transfer;
    progress->batch = NULL;
    start_cursor(&progress->view, view->tile, view->displacement, transfer->position, transfer->bytes);
    start_stream(&progress->stream, transfer);
}

int end_progress(struct progress *progress, int error) {
    free(progress->batch);
    return end_stream(&progress->stream) ?: progress->view.error ?: error;
}

int allocate_batch(struct progress *progress) {
    NEED(progress->batch || (progress->batch = malloc(room_for_batch(progress->transfer->bytes))), NO_MEM);
    return MPI_SUCCESS;
}

const char *take_batch(struct progress *progress, bool may_stay_in_place) {
    struct batch *batch = progress->batch;
    cut_batch(&progress->view, batch);
    char *data = (may_stay_in_place ? in_place(&progress->stream, batch->bytes) : NULL) ?: data_of(batch);
    take(&progress->stream, data, batch->bytes);
    if (progress->stream.error)
        *batch = (struct batch){.next = NO_MORE};
    return data;
}

/* The next run where it is in the program's buffer, if it is best moved straight between that and the file. */
static char *direct_place(struct progress *progress, const struct run *run) {
    bool stands_alone = run->length >= LARGE_BYTES || run->length == progress->transfer->bytes;
    return stands_alone ? in_place(&progress->stream, run->length) : NULL;
}

static int write_all(struct progress *progress) {
    const struct file *file = progress->transfer->file;
    for (const struct run *run; !progress->stream.error && (run = current_run(&progress->view));) {
        char *data = direct_place(progress, run);
        if (data) {
            TRY(write_run(file, run->offset, data, run->length));
            take(&progress->stream, data, run->length);
            pass_bytes(&progress->view, run->length);
        } else {
            TRY(allocate_batch(progress));
            TRY(write_batch(file, progress->batch, take_batch(progress, true)));
        }
    }
    return MPI_SUCCESS;
}

/* Pieces that lie close together are read in one call, with the gaps between them. */
static int read_batch(const struct file *file, const struct batch *batch, char **spare, char *data, MPI_Count *bytes) {
    if (batch->count > 1 && batch->high - batch->low <= batch->bytes + (batch->count - 1) * GAP_BYTES) {
        NEED(*spare || (*spare = malloc(WINDOW_BYTES)), NO_MEM);
        struct sieve sieve = {*spare};
        TRY(fill_sieve(file, &sieve, batch->base, batch->low, batch->high));
        *bytes = sift(&sieve, batch, data);
        return MPI_SUCCESS;
    }
    *bytes = 0;
    for (uint32_t index = 0; index < batch->count; index++) {
        MPI_Count found = batch->pieces[index].length;
        TRY(read_run(file, batch->base + batch->pieces[index].offset, data + *bytes, &found));
        *bytes += found;
        if (found < batch->pieces[index].length)
            break;
    }
    return MPI_SUCCESS;
}

static int read_all(struct progress *progress) {
    const struct file *file = progress->transfer->file;
    TEMPORARY char *spare = NULL;
    MPI_Count wanted = 0, found = 0;
    for (const struct run *run; found == wanted && !progress->stream.error && (run = current_run(&progress->view));) {
        char *data = direct_place(progress, run);
        if (data) {
            found = wanted = run->length;
            TRY(read_run(file, run->offset, data, &found));
            pass_bytes(&progress->view, wanted);
        } else {
            TRY(allocate_batch(progress));
            cut_batch(&progress->view, progress->batch);
            wanted = progress->batch->bytes;
            data = in_place(&progress->stream, wanted) ?: data_of(progress->batch);
            TRY(read_batch(file, progress->batch, &spare, data, &found));
        }
        give(&progress->stream, data, found);
    }
    return MPI_SUCCESS;
}

int proceed_alone(struct progress *progress) {
    const struct transfer *transfer = progress->transfer;
    if (transfer->bytes == 0)
        return MPI_SUCCESS;
    TRY(lock_file(transfer->file, transfer->writes, transfer->call));
    int error = transfer->writes ? write_all(progress) : read_all(progress);
    return unlock_file(transfer->file, transfer->call) ?: error;
}

int transfer_alone(struct transfer *transfer) {
    struct progress progress;
    start_progress(&progress, transfer);
    return end_progress(&progress, proceed_alone(&progress));
}
