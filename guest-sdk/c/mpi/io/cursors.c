/* Walking the runs of a datatype, and cutting those of a view into batches. */
#include "transfer.h"

void start_cursor(struct cursor *cursor, MPI_Datatype type, MPI_Count origin, MPI_Count first, MPI_Count bytes) {
    cursor->type = type;
    cursor->origin = origin;
    cursor->next = first;
    cursor->end = first + bytes;
    cursor->error = cursor->at = cursor->count = 0;
}

bool list_more(struct cursor *cursor) {
    if (cursor->next == cursor->end || cursor->error)
        return false;
    int count = LISTED_RUNS;
    if ((cursor->error = list_runs(cursor->type, cursor->next, cursor->end - cursor->next, cursor->runs, &count)))
        return false;
    for (int index = 0; index < count; index++) {
        cursor->runs[index].offset += cursor->origin;
        cursor->next += cursor->runs[index].length;
    }
    cursor->at = 0;
    cursor->count = count;
    return true;
}

void cut_batch(struct cursor *view, struct batch *batch) {
    const struct run *run = current_run(view);
    MPI_Offset base = run ? window_of(run->offset) : 0;
    uint32_t count = 0, bytes = 0, low = WINDOW_BYTES, high = 0;
    /* Runs may overlap, so the bytes are counted as well. */
    for (; run && window_of(run->offset) == base && count < MOST_PIECES && bytes < WINDOW_BYTES;
         run = current_run(view)) {
        uint32_t offset = run->offset - base;
        uint32_t length = least(run->length, WINDOW_BYTES - (offset > bytes ? offset : bytes));
        batch->pieces[count++] = (struct file_piece){offset, length};
        bytes += length;
        low = offset < low ? offset : low;
        high = offset + length > high ? offset + length : high;
        pass_bytes(view, length);
    }
    *batch = (struct batch){base, run ? run->offset : NO_MORE, count, bytes, low, high};
}
