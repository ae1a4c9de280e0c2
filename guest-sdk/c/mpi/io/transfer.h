/* One rank's read or write, and the parts that carry it out.
 *
 * A cursor on the view says where the bytes lie in the file, and cuts them into batches. A stream takes the same bytes
 * from the program's buffer, or gives them to it, in the file's representation. */
#pragma once

#include "file.h"
#include "limits.h"

#include <__rove_abi_files.h>

struct transfer {
    struct file *file;
    bool writes;
    struct items items;
    /* Its place in the view, and its length as it is stored. */
    MPI_Offset position;
    MPI_Count bytes;
    const char *call;
    /* The result: how many bytes of the program's buffer were moved. */
    MPI_Count moved;
};

static inline MPI_Count least(MPI_Count left, MPI_Count right) { return left < right ? left : right; }

static inline MPI_Status status_of(const struct transfer *transfer, int error) {
    return (MPI_Status){MPI_ANY_SOURCE, MPI_ANY_TAG, error, .__bytes = error ? 0 : transfer->moved};
}

/* Many pieces are a few numbers long, and a call of memcpy would cost several times the copy. */
static inline void copy_piece(char *into, const char *from, size_t length) {
    if (length > 256 || length < 4) {
        memcpy(into, from, length);
    } else if (length >= 16) {
        for (size_t at = 0; at + 16 < length; at += 16)
            memcpy(into + at, from + at, 16);
        memcpy(into + length - 16, from + length - 16, 16);
    } else if (length >= 8) {
        memcpy(into, from, 8);
        memcpy(into + length - 8, from + length - 8, 8);
    } else {
        memcpy(into, from, 4);
        memcpy(into + length - 4, from + length - 4, 4);
    }
}

/* cursors.c. A cursor walks the runs of a datatype that is repeated from `origin` on. */
struct cursor {
    MPI_Datatype type;
    MPI_Count origin;
    /* The packed bytes that have not been listed yet. */
    MPI_Count next, end;
    int error, at, count;
    struct run runs[LISTED_RUNS];
};
void start_cursor(struct cursor *cursor, MPI_Datatype type, MPI_Count origin, MPI_Count first, MPI_Count bytes)
    INTERNAL(start_cursor);
bool list_more(struct cursor *cursor) INTERNAL(list_more);
/* What is left of the current run, or null at the end. */
static inline const struct run *current_run(struct cursor *cursor) {
    return cursor->at < cursor->count || list_more(cursor) ? &cursor->runs[cursor->at] : NULL;
}
/* The bytes must lie within the current run. */
static inline void pass_bytes(struct cursor *cursor, MPI_Count bytes) {
    struct run *run = &cursor->runs[cursor->at];
    run->offset += bytes;
    cursor->at += (run->length -= bytes) == 0;
}

/* Pieces of one window of the file, in the order of the view. In a message, their bytes may follow the last one. */
struct batch {
    /* Of the window, and of the transfer's first byte after these. */
    MPI_Offset base, next;
    /* The pieces lie between `low` and `high`, which are within the window, as their own offsets are. */
    uint32_t count, bytes, low, high;
    struct file_piece pieces[];
};
/* In place of the offset of a byte that does not come. */
static const MPI_Offset NO_MORE = INT64_MAX;
static inline MPI_Offset window_of(MPI_Offset offset) { return offset & -WINDOW_BYTES; }
static inline char *data_of(struct batch *batch) { return (char *)&batch->pieces[batch->count]; }
/* What a batch of a transfer of that many bytes needs at most, with its data. */
static inline size_t room_for_batch(MPI_Count bytes) {
    return sizeof(struct batch) + least(bytes, MOST_PIECES) * sizeof(struct file_piece) + least(bytes, WINDOW_BYTES);
}
/* Takes the next pieces of the view, up to the first that is in another window. */
void cut_batch(struct cursor *view, struct batch *batch) INTERNAL(cut_batch);

/* streams.c. After an error, it moves nothing more. */
struct stream {
    struct transfer *transfer;
    struct cursor memory;
    int error;
    /* The rest is for conversions. `stored` has the bytes from `used` to `filled` in the file's representation. */
    char *stored, *native;
    MPI_Count used, filled;
    /* How many have been converted. */
    MPI_Count elements;
};
void start_stream(struct stream *stream, struct transfer *transfer) INTERNAL(start_stream);
/* Returns its error. */
int end_stream(struct stream *stream) INTERNAL(end_stream);
/* The next bytes where they are in the program's buffer, if they need no copy, and else null. */
char *in_place(struct stream *stream, MPI_Count bytes) INTERNAL(in_place);
/* For these two, the bytes may be those that are in place. */
void take(struct stream *stream, char *into, MPI_Count bytes) INTERNAL(take);
void give(struct stream *stream, const char *from, MPI_Count bytes) INTERNAL(give);

/* pieces.c. A read gives the number of bytes before the first one that lies beyond the end of the file. */
int write_run(const struct file *file, MPI_Offset offset, const char *data, MPI_Count bytes) INTERNAL(write_run);
int read_run(const struct file *file, MPI_Offset offset, char *data, MPI_Count *bytes) INTERNAL(read_run);
int write_batch(const struct file *file, const struct batch *batch, const char *data) INTERNAL(write_batch);
/* Bytes of one window that have been read, from which batches are served. */
struct sieve {
    char *bytes;
    MPI_Offset base;
    /* The file ends at `filled` if that is below `high`. */
    uint32_t low, high, filled;
};
int fill_sieve(const struct file *file, struct sieve *sieve, MPI_Offset base, uint32_t low, uint32_t high)
    INTERNAL(fill_sieve);
uint32_t sift(const struct sieve *sieve, const struct batch *batch, char *data) INTERNAL(sift);

/* independent.c. A transfer that is under way. */
struct progress {
    struct transfer *transfer;
    struct cursor view;
    struct stream stream;
    /* Null until it is needed. */
    struct batch *batch;
};
void start_progress(struct progress *progress, struct transfer *transfer) INTERNAL(start_progress);
int allocate_batch(struct progress *progress) INTERNAL(allocate_batch);
/* Cuts the next batch of a write, and returns its bytes. After an error the batch is empty, and the last. */
const char *take_batch(struct progress *progress, bool may_stay_in_place) INTERNAL(take_batch);
int proceed_alone(struct progress *progress) INTERNAL(proceed_alone);
/* Returns the first error of the transfer. */
int end_progress(struct progress *progress, int error) INTERNAL(end_progress);
int transfer_alone(struct transfer *transfer) INTERNAL(transfer_alone);

/* collective.c. A member that has an `error` takes part without data, so that the others do not wait for ever. */
int transfer_together(struct transfer *transfer, int error) INTERNAL(transfer_together);

/* accesses.c */
enum pointer { EXPLICIT, INDIVIDUAL, SHARED, ORDERED };
/* Checks the arguments, works out the transfer's length and position, and advances the pointer. */
int prepare(struct transfer *transfer, enum pointer pointer, MPI_Offset etypes) INTERNAL(prepare);

/* Only a call with an explicit offset has that parameter. */
#define AT_EXPLICIT MPI_Offset offset,
#define AT_INDIVIDUAL
#define AT_SHARED
#define AT_ORDERED
#define OFFSET_EXPLICIT offset
#define OFFSET_INDIVIDUAL 0
#define OFFSET_SHARED 0
#define OFFSET_ORDERED 0
#define TRANSFER(writes) &(struct transfer){file, writes, {buffer, count, type}, .call = __func__}
/* Defines a call that reads or writes, and gives a status or a request. */
#define DEFINE_ACCESS(name, Buffer, writes, pointer, run, Result)                                                     \
    int MPI_File_##name(MPI_File handle, AT_##pointer Buffer *buffer, int count, MPI_Datatype type, Result *result) { \
        WITH_FILE(handle);                                                                                            \
        return RAISE(handle, run(TRANSFER(writes), pointer, OFFSET_##pointer, result));                               \
    }
