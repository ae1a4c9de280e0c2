/* The file calls that move data. No write ever changes a byte that it was not given, since another rank may be writing
 * that one. Only the host can keep others out while it patches pieces into a span. */
#include "transfer.h"

#include <errno.h>
#include <unistd.h>

int write_run(const struct file *file, MPI_Offset offset, const char *data, MPI_Count bytes) {
    for (MPI_Count done = 0; done < bytes;) {
        ssize_t written = pwrite(file->descriptor, data + done, bytes - done, offset + done);
        if (written <= 0)
            return fail_with(written < 0 ? errno : EIO, "write", file->name);
        done += written;
    }
    return MPI_SUCCESS;
}

int read_run(const struct file *file, MPI_Offset offset, char *data, MPI_Count *bytes) {
    MPI_Count wanted = *bytes;
    for (*bytes = 0; *bytes < wanted;) {
        ssize_t found = pread(file->descriptor, data + *bytes, wanted - *bytes, offset + *bytes);
        if (found <= 0)
            return found < 0 ? fail_with(errno, "read", file->name) : MPI_SUCCESS;
        *bytes += found;
    }
    return MPI_SUCCESS;
}

int write_batch(const struct file *file, const struct batch *batch, const char *data) {
    if (batch->count == 1)
        return write_run(file, batch->base + batch->pieces->offset, data, batch->pieces->length);
    int result = __rove_host_files_write_pieces(file->descriptor, batch->base, data, batch->pieces, batch->count);
    return result < 0 ? fail_with(-result, "write", file->name) : MPI_SUCCESS;
}

int fill_sieve(const struct file *file, struct sieve *sieve, MPI_Offset base, uint32_t low, uint32_t high) {
    MPI_Count bytes = high - low;
    int error = read_run(file, base + low, sieve->bytes, &bytes);
    *sieve = (struct sieve){sieve->bytes, base, low, high, low + bytes};
    return error;
}

uint32_t sift(const struct sieve *sieve, const struct batch *batch, char *data) {
    const char *window = sieve->bytes - sieve->low;
    uint32_t done = 0, filled = sieve->filled;
    for (uint32_t index = 0, count = batch->count; index < count; index++) {
        struct file_piece piece = batch->pieces[index];
        if (piece.offset + piece.length > filled) {
            uint32_t rest = piece.offset < filled ? filled - piece.offset : 0;
            memcpy(data + done, window + least(piece.offset, filled), rest);
            return done + rest;
        }
        copy_piece(data + done, window + piece.offset, piece.length);
        done += piece.length;
    }
    return done;
}
