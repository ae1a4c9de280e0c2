/* A collective transfer that goes through the leader, which alone makes file calls, and makes only large ones.
 *
 * Each member sends its batches in turn, and each batch says where that member's next one starts. So the leader always
 * knows the lowest window that anybody has bytes in, and who. It deals with that window's members in the order of
 * their ranks. There are no rounds in which all members meet, and windows that nobody touches cost nothing. */
#pragma once

#include "transfer.h"

union batch_room {
    struct batch batch;
    char bytes[sizeof(struct batch) + MOST_PIECES * sizeof(struct file_piece) + WINDOW_BYTES];
};

/* The leader's state. It touches only as much of the arrays as the transfer needs. */
struct aggregator {
    struct progress *own;
    const struct file *file;
    const char *call;
    struct share *shares;
    /* Of the current window, or NO_MORE. */
    MPI_Offset base;
    /* Messages use the slots in turn. */
    MPI_Request requests[SLOTS];
    union batch_room slots[SLOTS];
    char window[WINDOW_BYTES];
    /* For a write: a bit for each byte of the window that has been given, and the pieces that these form. */
    uint64_t covered[WINDOW_BYTES / 64];
    union batch_room outgoing;
};

static inline bool is_in_window(const struct aggregator *aggregator, int member) {
    MPI_Offset next = aggregator->shares[member].next;
    return next != NO_MORE && window_of(next) == aggregator->base;
}

/* Goes to the window of the lowest byte that is still to be moved, and returns that byte's offset. */
static inline MPI_Offset choose_window(struct aggregator *aggregator) {
    MPI_Offset lowest = NO_MORE;
    for (int member = 0; member < aggregator->file->size; member++)
        lowest = least(lowest, aggregator->shares[member].next);
    aggregator->base = lowest == NO_MORE ? NO_MORE : window_of(lowest);
    return lowest;
}

/* After an error of the file, the leader still takes and answers all messages. */
int gather_writes(struct aggregator *aggregator) INTERNAL(gather_writes);
int send_writes(struct progress *progress) INTERNAL(send_writes);
int serve_reads(struct aggregator *aggregator) INTERNAL(serve_reads);
int request_reads(struct progress *progress) INTERNAL(request_reads);

/* overlaps.c. Each member that writes sends its runs, and the leader compares them in the room that it has allocated. */
int send_runs(const struct transfer *transfer) INTERNAL(send_runs);
struct run *allocate_runs(const struct file *file) INTERNAL(allocate_runs);
int compare_runs(const struct transfer *transfer, struct run *runs, bool *are_apart) INTERNAL(compare_runs);
