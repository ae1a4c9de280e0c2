// ranks: 4
/* Random views and buffers, moved by every kind of call, and compared with a list of offsets and an image of the file.
 * All ranks draw all choices, so each knows what the others write. An argument is another seed. */
#include "mpi_io_check.h"
#include <fcntl.h>
#include <unistd.h>

enum { ROUNDS = 48, MOST_UNITS = 400, UNTOUCHED = 0xee };
/* One round in so many spans several of the library's windows. */
enum { LARGE_EVERY = 8, LARGE_BYTES = 2500000, SMALL_BYTES = 5000 };

static uint64_t state;

static int draw(int bound) {
    state = state * 6364136223846793005 + 1442695040888963407;
    return (state >> 33) % bound;
}

/* A datatype whose lower bound is 0, and its elements' places. All numbers count elements. */
struct shape {
    MPI_Datatype type;
    long extent;
    int count;
    long places[MOST_UNITS];
};

static MPI_Datatype unit;
static int unit_bytes;

static long place_of(const struct shape *shape, long index) {
    return index / shape->count * shape->extent + shape->places[index % shape->count];
}

static void add(struct shape *whole, const struct shape *part, long start, int items) {
    for (long index = 0; index < items * part->count; index++)
        whole->places[whole->count++] = start + place_of(part, index);
}

static void release(struct shape *shape) {
    if (shape->type != unit)
        MPI_Type_free(&shape->type);
}

static void draw_list(struct shape *shape, const struct shape *part, int kind, int blocks, int length) {
    int lengths[4], starts[4], end = 0;
    MPI_Aint addresses[4];
    MPI_Datatype types[4];
    for (int block = 0; block < blocks; block++) {
        lengths[block] = kind == 0 || block == 0 ? length : draw(length + 1);
        starts[block] = end + draw(3);
        end = starts[block] + lengths[block];
        addresses[block] = starts[block] * part->extent * unit_bytes;
        types[block] = part->type;
        add(shape, part, starts[block] * part->extent, lengths[block]);
    }
    shape->extent = end * part->extent;
    kind == 0   ? MPI_Type_create_indexed_block(blocks, length, starts, part->type, &shape->type)
    : kind == 1 ? MPI_Type_indexed(blocks, lengths, starts, part->type, &shape->type)
    : kind == 2 ? MPI_Type_create_hindexed(blocks, lengths, addresses, part->type, &shape->type)
                : MPI_Type_create_struct(blocks, lengths, addresses, types, &shape->type);
}

static void draw_shape(struct shape *shape, int depth) {
    *shape = (struct shape){unit, 1, 1};
    if (depth == 0)
        return;
    struct shape part;
    draw_shape(&part, depth - 1);
    int rows = 1 + draw(4), length = 1 + draw(3), gap = draw(3), kind = draw(9), stride = length + gap;
    if (rows * length * part.count > MOST_UNITS)
        rows = length = 1, stride = 1 + gap;
    shape->count = 0;
    shape->extent = rows * stride * part.extent;
    if (kind < 4) {
        draw_list(shape, &part, kind, rows, length);
    } else if (kind == 4) {
        /* Every `stride`th column of an array. */
        int sizes[] = {rows, length * stride}, grid[] = {1, stride}, column = draw(stride);
        int ways[] = {MPI_DISTRIBUTE_BLOCK, MPI_DISTRIBUTE_CYCLIC}, arguments[] = {MPI_DISTRIBUTE_DFLT_DARG, 1};
        MPI_Type_create_darray(stride, column, 2, sizes, ways, arguments, grid, MPI_ORDER_C, part.type, &shape->type);
        for (int item = 0; item < rows * length; item++)
            add(shape, &part, (item * stride + column) * part.extent, 1);
        shape->extent *= length;
    } else {
        int first = kind < 7 ? draw(gap + 1) : 0;
        kind == 5   ? MPI_Type_create_subarray(2, (int[]){rows, stride}, (int[]){rows, length}, (int[]){0, first},
                                               MPI_ORDER_C, part.type, &shape->type)
        : kind == 6 ? MPI_Type_create_subarray(2, (int[]){stride, rows}, (int[]){length, rows}, (int[]){first, 0},
                                               MPI_ORDER_FORTRAN, part.type, &shape->type)
        : kind == 7 ? MPI_Type_vector(rows, length, stride, part.type, &shape->type)
                    : MPI_Type_create_hvector(rows, length, stride * part.extent * unit_bytes, part.type, &shape->type);
        for (int row = 0; row < rows; row++)
            add(shape, &part, (row * stride + first) * part.extent, length);
    }
    release(&part);
    MPI_Datatype inner = shape->type;
    MPI_Type_create_resized(inner, 0, (shape->extent += draw(4) ? 0 : draw(5)) * unit_bytes, &shape->type);
    MPI_Type_free(&inner);
    MPI_Type_commit(&shape->type);
}

/* One rank's part in a round. */
struct part {
    struct shape view, buffer;
    /* In bytes, in etypes, and in items of the buffer. */
    long displacement, offset;
    int items;
};

/* How the ranks' parts lie in the file. */
enum layout { INTERLEAVED, SIDE_BY_SIDE, OVERLAPPING };

static void draw_parts(struct part *parts, enum layout layout, long bytes) {
    long start = draw(3) ? draw(100) : (1 << 20) - draw(SMALL_BYTES);
    uint64_t common = state;
    for (struct part *part = parts; part < parts + size; part++) {
        uint64_t own = state;
        state = layout == INTERLEAVED ? common : own;
        draw_shape(&part->view, draw(4));
        part->displacement = start;
        if (layout == INTERLEAVED) {
            state = own + 1;
            struct shape narrow = part->view;
            MPI_Type_create_resized(narrow.type, 0, (part->view.extent *= size) * unit_bytes, &part->view.type);
            MPI_Type_commit(&part->view.type);
            start += narrow.extent * unit_bytes;
            release(&narrow);
        }
        draw_shape(&part->buffer, draw(3));
        part->offset = draw(20);
        long units = bytes / (layout == SIDE_BY_SIDE ? size : 1) / unit_bytes * part->view.count / part->view.extent;
        part->items = draw(8) ? units / part->buffer.count * (50 + draw(51)) / 100 : 0;
        if (layout == SIDE_BY_SIDE)
            start += (place_of(&part->view, part->offset + (long)part->items * part->buffer.count) + 1) * unit_bytes;
    }
}

static int access_file(MPI_File file, int writes, int kind, const struct part *part, char *data, MPI_Status *status) {
    MPI_Request request;
#define ITEMS data, part->items, part->buffer.type
#define EITHER(prefix, suffix, ...) \
    (writes ? MPI_File_##prefix##write##suffix(file, __VA_ARGS__) : MPI_File_##prefix##read##suffix(file, __VA_ARGS__))
    OK(MPI_File_seek(file, part->offset, MPI_SEEK_SET));
    switch (kind) {
    case 0:
        return EITHER(, _all, ITEMS, status);
    case 1:
        return EITHER(, _at_all, part->offset, ITEMS, status);
    case 2:
        return EITHER(, _all_begin, ITEMS) ?: EITHER(, _all_end, data, status);
    case 3:
        return EITHER(, _at_all_begin, part->offset, ITEMS) ?: EITHER(, _at_all_end, data, status);
    case 4:
        return EITHER(i, _all, ITEMS, &request) ?: MPI_Wait(&request, status);
    case 5:
        return EITHER(, , ITEMS, status);
    default:
        return EITHER(i, _at, part->offset, ITEMS, &request) ?: MPI_Wait(&request, status);
    }
}
enum { COLLECTIVE_KINDS = 5, KINDS = 7 };

static char image[2 * LARGE_BYTES], actual[sizeof image];
static long image_bytes;
static int is_external;

static void copy_unit(char *into, const char *from) {
    for (int index = 0; index < unit_bytes; index++)
        into[index] = from[is_external ? unit_bytes - 1 - index : index];
}

static long offset_of(const struct part *part, long index) {
    return part->displacement + place_of(&part->view, part->offset + index) * unit_bytes;
}

static uint64_t value_of(int round, int writer, long index) {
    return (index * 4 + writer + round) * 0x9e3779b97f4a7c15 >> 7;
}

static void write_round(MPI_File file, int round, const struct part *parts, int kind, char *data) {
    long units = (long)parts[rank].items * parts[rank].buffer.count;
    for (long index = 0; index < units; index++)
        memcpy(data + place_of(&parts[rank].buffer, index) * unit_bytes, &(uint64_t){value_of(round, rank, index)},
               unit_bytes);
    MPI_Status status;
    OK(access_file(file, 1, kind, &parts[rank], data, &status));
    CHECK(count_of(&status, unit) == units);

    /* Where writes overlap, the highest rank wins. */
    for (int writer = 0; writer < size; writer++) {
        for (long index = 0; index < (long)parts[writer].items * parts[writer].buffer.count; index++) {
            long offset = offset_of(&parts[writer], index);
            copy_unit(image + offset, (char *)&(uint64_t){value_of(round, writer, index)});
            image_bytes = offset + unit_bytes > image_bytes ? offset + unit_bytes : image_bytes;
        }
    }
    settle(file);
    if (rank == round % size) {
        int descriptor = open("views", O_RDONLY);
        CHECK(read(descriptor, actual, sizeof actual) == image_bytes && !memcmp(actual, image, image_bytes));
        close(descriptor);
    }
}

static void read_round(MPI_File file, const struct part *part, int kind, char *data, long data_bytes) {
    MPI_Status status;
    OK(access_file(file, 0, kind, part, memset(data, UNTOUCHED, data_bytes), &status));
    long index = 0;
    for (; index < (long)part->items * part->buffer.count && offset_of(part, index) + unit_bytes <= image_bytes;
         index++) {
        char expected[8], *found = data + place_of(&part->buffer, index) * unit_bytes;
        copy_unit(expected, image + offset_of(part, index));
        CHECK(!memcmp(found, expected, unit_bytes));
        memset(found, UNTOUCHED, unit_bytes);
    }
    /* The file may end within an element, whose first bytes then arrive unless they need converting. */
    long rest =
        index < (long)part->items * part->buffer.count && !is_external ? image_bytes - offset_of(part, index) : 0;
    if (rest > 0)
        memset(data + place_of(&part->buffer, index) * unit_bytes, UNTOUCHED, rest);
    CHECK(count_of(&status, MPI_BYTE) == index * unit_bytes + (rest > 0 ? rest : 0));
    CHECK(data[0] == (char)UNTOUCHED && !memcmp(data, data + 1, data_bytes - 1));
}

static void access_randomly(MPI_File file, int round, int writes) {
    static struct part parts[4];
    int is_large = round % LARGE_EVERY == LARGE_EVERY - 1, choice = is_large ? 1 + draw(2) : draw(3);
    unit = (MPI_Datatype[]){MPI_BYTE, MPI_INT, MPI_INT64_T}[choice];
    unit_bytes = (int[]){1, 4, 8}[choice];
    is_external = draw(4) == 0;
    enum layout layout = draw(3);
    int kind = draw(writes && layout == OVERLAPPING ? COLLECTIVE_KINDS : KINDS);
    draw_parts(parts, layout, is_large ? LARGE_BYTES : SMALL_BYTES);

    struct part *own = &parts[rank];
    OK(MPI_File_set_view(file, own->displacement, unit, own->view.type, is_external ? "external32" : "native",
                         NO_INFO));
    long data_bytes = own->items * own->buffer.extent * unit_bytes + 1;
    char *data = malloc(data_bytes);
    if (writes)
        write_round(file, round, parts, kind, data);
    else
        read_round(file, own, kind, data, data_bytes);
    free(data);
    for (int member = 0; member < size; member++) {
        release(&parts[member].view);
        release(&parts[member].buffer);
    }
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    locate();
    state = argc > 1 ? atoi(argv[1]) : 1;
    MPI_File file = scratch_file(WORLD, "views"), read_only;
    OK(MPI_File_open(WORLD, "views", MPI_MODE_RDONLY, NO_INFO, &read_only));
    for (int round = 0; round < ROUNDS; round++) {
        if (round % LARGE_EVERY == 0) {
            OK(MPI_File_set_size(file, 0));
            memset(image, 0, image_bytes);
            image_bytes = 0;
        }
        access_randomly(file, round, 1);
        access_randomly(round % 3 ? file : read_only, round, 0);
    }
    OK(MPI_File_close(&read_only) ?: MPI_File_close(&file));
    return MPI_Finalize();
}
