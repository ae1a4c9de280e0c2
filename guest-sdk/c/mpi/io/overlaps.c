/* Finds out whether members that take turns in the file, with long runs, write any byte twice. If they do not, the
 * order of their writes cannot matter, and each can make its own without a copy through the leader. */
#include "aggregation.h"

/* The first and the last run may be cut short. */
static int room_for_runs(MPI_Count bytes) { return bytes ? least(bytes / LARGE_BYTES + 2, MOST_COMPARED_RUNS) : 0; }

/* Returns how many runs there are, or 0 if they do not fit. */
static int list_all(const struct transfer *transfer, struct run *runs) {
    const struct view *view = &transfer->file->view;
    struct cursor cursor;
    start_cursor(&cursor, view->tile, view->displacement, transfer->position, transfer->bytes);
    int count = 0, room = room_for_runs(transfer->bytes);
    for (const struct run *run; (run = current_run(&cursor)); pass_bytes(&cursor, run->length)) {
        if (count == room)
            return 0;
        runs[count++] = *run;
    }
    return cursor.error ? 0 : count;
}

int send_runs(const struct transfer *transfer) {
    TEMPORARY struct run *runs = malloc(room_for_runs(transfer->bytes) * sizeof *runs);
    int count = runs ? list_all(transfer, runs) : 0;
    return send_bytes(transfer->file, transfer->file->leader, runs, count * sizeof *runs, NULL, transfer->call);
}

struct run *allocate_runs(const struct file *file) {
    MPI_Count room = 0;
    for (int member = 0; member < file->size; member++)
        room += room_for_runs(file->shares[member].bytes);
    return allocate(room, sizeof(struct run));
}

static int by_offset(const void *first, const void *second) {
    const struct run *left = first, *right = second;
    return (left->offset > right->offset) - (left->offset < right->offset);
}

int compare_runs(const struct transfer *transfer, struct run *runs, bool *are_apart) {
    const struct file *file = transfer->file;
    MPI_Count count = 0;
    *are_apart = true;
    for (int member = 0; member < file->size; member++) {
        int room = room_for_runs(file->shares[member].bytes), listed = 0;
        if (room == 0)
            continue;
        if (member == file->rank) {
            listed = list_all(transfer, runs + count);
        } else {
            memset(runs + count, 0, room * sizeof *runs);
            TRY(receive_bytes(file, member, runs + count, room * sizeof *runs, NULL, transfer->call));
            while (listed < room && runs[count + listed].length > 0)
                listed++;
        }
        *are_apart &= listed > 0;
        count += listed;
    }
    qsort(runs, count, sizeof *runs, by_offset);
    for (MPI_Count index = 1; index < count; index++)
        *are_apart &= runs[index].offset >= runs[index - 1].offset + runs[index - 1].length;
    return MPI_SUCCESS;
}
