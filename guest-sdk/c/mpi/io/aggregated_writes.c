/* The leader assembles each window of a collective write, and writes the parts of it that it was given. */
#include "aggregation.h"

int send_writes(struct progress *progress) {
    const struct transfer *transfer = progress->transfer;
    struct batch *batch = progress->batch;
    do {
        take_batch(progress, false);
        int bytes = data_of(batch) + batch->bytes - (char *)batch;
        TRY(send_bytes(transfer->file, transfer->file->leader, batch, bytes, NULL, transfer->call));
    } while (batch->next != NO_MORE);
    return MPI_SUCCESS;
}

struct assembly {
    struct aggregator *aggregator;
    /* The words of `covered` that are in use. The others have not been cleared. */
    uint32_t low, high;
    /* Receives have been started for the window's members below `next_member`. */
    int next_member;
    unsigned started, ended;
};

static void widen(struct assembly *assembly, uint32_t low, uint32_t high) {
    uint64_t *covered = assembly->aggregator->covered;
    if (assembly->low == assembly->high)
        assembly->low = assembly->high = low;
    while (assembly->low > low)
        covered[--assembly->low] = 0;
    while (assembly->high < high)
        covered[assembly->high++] = 0;
}

static inline void cover(uint64_t *covered, struct file_piece piece) {
    uint32_t last = piece.offset + piece.length - 1, word = piece.offset / 64;
    uint64_t bits = UINT64_MAX << piece.offset % 64;
    for (; word < last / 64; bits = UINT64_MAX)
        covered[word++] |= bits;
    covered[word] |= bits & UINT64_MAX >> (63 - last % 64);
}

static void place(struct assembly *assembly, int member, const struct batch *batch, const char *data) {
    struct aggregator *aggregator = assembly->aggregator;
    aggregator->shares[member].next = batch->next;
    if (batch->count > 0)
        widen(assembly, batch->low / 64, (batch->high + 63) / 64);
    for (uint32_t index = 0, count = batch->count; index < count; index++) {
        struct file_piece piece = batch->pieces[index];
        copy_piece(aggregator->window + piece.offset, data, piece.length);
        cover(aggregator->covered, piece);
        data += piece.length;
    }
}

/* Starts to receive the first batches of the window's next members, as far as there are free slots. */
static int expect(struct assembly *assembly) {
    struct aggregator *aggregator = assembly->aggregator;
    const struct file *file = aggregator->file;
    for (; assembly->next_member < file->size && assembly->started - assembly->ended < SLOTS; assembly->next_member++) {
        if (assembly->next_member == file->rank || !is_in_window(aggregator, assembly->next_member))
            continue;
        unsigned slot = assembly->started++ % SLOTS;
        TRY(receive_bytes(file, assembly->next_member, &aggregator->slots[slot], sizeof *aggregator->slots,
                          &aggregator->requests[slot], aggregator->call));
    }
    return MPI_SUCCESS;
}

static int place_received(struct assembly *assembly, int member) {
    struct aggregator *aggregator = assembly->aggregator;
    unsigned slot = assembly->ended % SLOTS;
    struct batch *batch = &aggregator->slots[slot].batch;
    TRY(await_each(&aggregator->requests[slot], 1, aggregator->call));
    place(assembly, member, batch, data_of(batch));
    while (is_in_window(aggregator, member)) {
        TRY(receive_bytes(aggregator->file, member, batch, sizeof *aggregator->slots, NULL, aggregator->call));
        place(assembly, member, batch, data_of(batch));
    }
    assembly->ended++;
    return expect(assembly);
}

static int assemble(struct assembly *assembly) {
    struct aggregator *aggregator = assembly->aggregator;
    assembly->low = assembly->high = 0;
    for (int member = 0; member < aggregator->file->size; member++) {
        while (is_in_window(aggregator, member)) {
            if (member == aggregator->file->rank)
                place(assembly, member, aggregator->own->batch, take_batch(aggregator->own, true));
            else
                TRY(place_received(assembly, member));
        }
    }
    return MPI_SUCCESS;
}

/* The first byte from `offset` on that is covered, or that is not. The end of the words in use if there is none. */
static uint32_t find(const struct assembly *assembly, uint32_t offset, bool is_covered) {
    uint64_t flip = is_covered ? 0 : UINT64_MAX, mask = UINT64_MAX << offset % 64;
    for (uint32_t word = offset / 64; word < assembly->high; word++, mask = UINT64_MAX) {
        uint64_t bits = (assembly->aggregator->covered[word] ^ flip) & mask;
        if (bits)
            return word * 64 + __builtin_ctzll(bits);
    }
    return assembly->high * 64;
}

/* Long runs are written from where they are, and short ones in batches. */
static int write_window(const struct assembly *assembly, MPI_Offset base) {
    struct aggregator *aggregator = assembly->aggregator;
    struct batch *batch = &aggregator->outgoing.batch;
    char *data = (char *)&batch->pieces[MOST_PIECES];
    *batch = (struct batch){base};
    for (uint32_t start, end = assembly->low * 64; (start = find(assembly, end, true)) < assembly->high * 64;) {
        uint32_t length = (end = find(assembly, start, false)) - start;
        if (length >= LARGE_BYTES) {
            TRY(write_run(aggregator->file, base + start, aggregator->window + start, length));
            continue;
        }
        if (batch->count == MOST_PIECES) {
            TRY(write_batch(aggregator->file, batch, data));
            *batch = (struct batch){base};
        }
        copy_piece(data + batch->bytes, aggregator->window + start, length);
        batch->pieces[batch->count++] = (struct file_piece){start, length};
        batch->bytes += length;
    }
    return write_batch(aggregator->file, batch, data);
}

/* The batches of the next window arrive while one is written. */
int gather_writes(struct aggregator *aggregator) {
    struct assembly assembly = {aggregator};
    int error = MPI_SUCCESS;
    for (MPI_Offset assembled = NO_MORE;; assembled = aggregator->base) {
        choose_window(aggregator);
        assembly.next_member = 0;
        TRY(expect(&assembly));
        if (assembled != NO_MORE)
            error = error ?: write_window(&assembly, assembled);
        if (aggregator->base == NO_MORE)
            return error;
        TRY(assemble(&assembly));
    }
}
