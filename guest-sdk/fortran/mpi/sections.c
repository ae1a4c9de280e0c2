#include "sections.h"

/* A section is pieces of contiguous bytes, on a grid. */
struct shape {
    MPI_Aint piece, bytes;
    int rank;
    struct {
        MPI_Aint extent, stride;
    } axes[CFI_MAX_RANK];
};

static struct shape shape_of(const CFI_cdesc_t *array) {
    struct shape shape = {array->elem_len, array->elem_len};
    for (const CFI_dim_t *axis = array->dim; axis < array->dim + array->rank; axis++) {
        if (shape.rank == 0 && axis->sm == shape.piece)
            shape.piece *= axis->extent;
        else if (axis->extent != 1)
            shape.axes[shape.rank].extent = axis->extent, shape.axes[shape.rank++].stride = axis->sm;
        shape.bytes *= axis->extent;
    }
    return shape;
}

/* The last extent of an assumed-size array is -1. A rank that has no use for a buffer may pass a null pointer. */
bool has_gaps(const CFI_cdesc_t *array) {
    struct shape shape = shape_of(array);
    return array->base_addr && shape.rank > 0 && shape.bytes > 0;
}

/* The arguments of MPI_Type_create_struct, as they are collected. */
struct blocks {
    int count, room, *lengths;
    MPI_Aint *offsets;
    MPI_Datatype *types;
};

static void free_blocks(struct blocks *blocks) {
    free(blocks->lengths);
    free(blocks->offsets);
    free(blocks->types);
}

#define GROW(array, room)                                        \
    do {                                                         \
        void *larger = reallocarray(array, room, sizeof *array); \
        NEED(larger, NO_MEM);                                    \
        array = larger;                                          \
    } while (0)

static int add_block(struct blocks *blocks, MPI_Aint offset, int length, MPI_Datatype type) {
    if (blocks->count == blocks->room) {
        NEED(blocks->room < INT_MAX / 2, NO_MEM);
        blocks->room = 2 * blocks->room ?: CFI_MAX_RANK + 1;
        GROW(blocks->lengths, blocks->room);
        GROW(blocks->offsets, blocks->room);
        GROW(blocks->types, blocks->room);
    }
    blocks->lengths[blocks->count] = length;
    blocks->offsets[blocks->count] = offset;
    blocks->types[blocks->count++] = type;
    return MPI_SUCCESS;
}

/* The datatypes on the way to a section's own: two for each axis, and one for a piece. */
struct steps {
    int count;
    MPI_Datatype types[2 * CFI_MAX_RANK + 1];
};

static void free_steps(struct steps *steps) {
    for (int index = 0; index < steps->count; index++)
        PMPI_Type_free(&steps->types[index]);
}

static int repeat(struct steps *steps, int times, MPI_Aint stride, MPI_Datatype type, MPI_Datatype *repeated) {
    *repeated = type;
    if (times > 1) {
        TRY(PMPI_Type_create_hvector(times, 1, stride, type, repeated));
        steps->types[steps->count++] = *repeated;
    }
    return MPI_SUCCESS;
}

/* The usual case, in which each piece holds whole items. The first `count` are then some whole slices along the last
 * axis, some along the one before it, and so on down to a part of one piece. */
static int add_slices(struct blocks *blocks, struct steps *steps, const struct shape *shape, int count,
                      MPI_Datatype type, MPI_Aint extent) {
    NEED(count <= shape->bytes / extent, COUNT);
    /* One slice along each axis, and its number of items, as far as `count` fills one. */
    MPI_Datatype slices[CFI_MAX_RANK];
    MPI_Aint items[CFI_MAX_RANK + 1] = {shape->piece / extent}, offset = 0;
    int axes = 0;
    for (; axes < shape->rank && items[axes] <= count; axes++) {
        TRY(axes == 0
                ? repeat(steps, items[0], extent, type, &slices[0])
                : repeat(steps, shape->axes[axes - 1].extent, shape->axes[axes - 1].stride, slices[axes - 1],
                         &slices[axes]));
        items[axes + 1] = items[axes] * shape->axes[axes].extent;
    }
    while (axes-- > 0) {
        int whole = count / items[axes];
        if (whole == 0)
            continue;
        MPI_Datatype run;
        TRY(repeat(steps, whole, shape->axes[axes].stride, slices[axes], &run));
        TRY(add_block(blocks, offset, 1, run));
        offset += whole * shape->axes[axes].stride;
        count %= items[axes];
    }
    return count ? add_block(blocks, offset, count, type) : MPI_SUCCESS;
}

static MPI_Aint offset_in_memory(const struct shape *shape, MPI_Aint position) {
    MPI_Aint offset = position % shape->piece, index = position / shape->piece;
    for (int axis = 0; axis < shape->rank; axis++) {
        offset += index % shape->axes[axis].extent * shape->axes[axis].stride;
        index /= shape->axes[axis].extent;
    }
    return offset;
}

struct walk {
    const struct shape *shape;
    struct blocks *blocks;
};

/* Any other datatype is taken apart. Each row of its elements is cut where a piece ends. */
static int add_row(void *context, MPI_Aint position, MPI_Datatype basic, MPI_Aint count) {
    const struct walk *walk = context;
    int size;
    TRY(packed_size(1, basic, &size));
    MPI_Aint end = position + count * size;
    NEED(position >= 0 && end <= walk->shape->bytes, COUNT);
    while (position < end) {
        MPI_Aint room = walk->shape->piece - position % walk->shape->piece, left = end - position;
        MPI_Aint bytes = room < left ? room : left, rest_of_element = left % size ?: size;
        /* An element that is larger than the array's own can lie in several pieces. */
        bool is_whole = left % size == 0 && bytes >= size;
        MPI_Aint length = is_whole ? bytes / size : bytes < rest_of_element ? bytes : rest_of_element;
        length = length < INT_MAX ? length : INT_MAX;
        TRY(add_block(walk->blocks, offset_in_memory(walk->shape, position), length, is_whole ? basic : MPI_BYTE));
        position += is_whole ? length * size : length;
    }
    return MPI_SUCCESS;
}

static int describe(const CFI_cdesc_t *array, int count, MPI_Datatype type, MPI_Datatype *whole) {
    struct measures item;
    /* The call itself judges wrong arguments, which it may not even use. */
    if (count <= 0 || !find_type(type) || host(measure_type)(type, 0, &item) || !item.is_committed || item.size == 0)
        return MPI_SUCCESS;
    struct shape shape = shape_of(array);
    __attribute__((cleanup(free_blocks))) struct blocks blocks = {0};
    __attribute__((cleanup(free_steps))) struct steps steps = {0};
    bool lies_in_one_piece =
        item.true_lb >= 0 && item.true_lb + item.true_extent <= item.extent && shape.piece % item.extent == 0;
    TRY(lies_in_one_piece ? add_slices(&blocks, &steps, &shape, count, type, item.extent)
                          : walk_type(type, count, add_row, &(struct walk){&shape, &blocks}));
    /* A whole row or face is the last step itself. */
    if (blocks.count == 1 && steps.count > 0)
        *whole = steps.types[--steps.count];
    else
        TRY(PMPI_Type_create_struct(blocks.count, blocks.lengths, blocks.offsets, blocks.types, whole));
    return PMPI_Type_commit(whole);
}

MPI_Datatype describe_section(struct sections *sections, const CFI_cdesc_t *array, int count, MPI_Datatype type) {
    MPI_Datatype *whole = &sections->types[sections->types[0] != MPI_DATATYPE_NULL];
    sections->error = sections->error ?: describe(array, count, type, whole);
    if (sections->error == MPI_ERR_COUNT)
        explain_error(MPI_ERR_COUNT, "the items reach beyond the array section");
    return *whole;
}

void refuse_section(struct sections *sections) {
    sections->error = MPI_ERR_BUFFER;
    explain_error(MPI_ERR_BUFFER, "the array section has gaps, and this call needs contiguous memory");
}

struct copy {
    struct copy *next;
    struct shape shape;
    /* Null unless the call writes to it. Then `bytes` has the elements twice: for the call, and as they were. */
    char *section;
    _Alignas(max_align_t) char bytes[];
};

static char *gather(const struct shape *shape, int axes, const char *section, char *packed) {
    if (axes-- == 0)
        return (char *)memcpy(packed, section, shape->piece) + shape->piece;
    for (MPI_Aint index = 0; index < shape->axes[axes].extent; index++)
        packed = gather(shape, axes, section + index * shape->axes[axes].stride, packed);
    return packed;
}

/* Only what the call has changed goes back, since the program may have used the rest of the section meanwhile. */
static const char *scatter_changes(const struct shape *shape, int axes, char *section, const char *packed) {
    if (axes-- == 0) {
        for (MPI_Aint at = 0; at < shape->piece; at++) {
            if (packed[at] != packed[shape->bytes + at])
                section[at] = packed[at];
        }
        return packed + shape->piece;
    }
    for (MPI_Aint index = 0; index < shape->axes[axes].extent; index++)
        packed = scatter_changes(shape, axes, section + index * shape->axes[axes].stride, packed);
    return packed;
}

void *copy_section(struct sections *sections, const CFI_cdesc_t *array, bool is_written) {
    struct shape shape = shape_of(array);
    struct copy *copy = malloc(sizeof *copy + (is_written ? 2 : 1) * shape.bytes);
    if (!copy) {
        sections->error = MPI_ERR_NO_MEM;
        return NULL;
    }
    *copy = (struct copy){sections->copies, shape, is_written ? array->base_addr : NULL};
    sections->copies = copy;
    char *end = gather(&shape, shape.rank, array->base_addr, copy->bytes);
    if (is_written)
        memcpy(end, copy->bytes, shape.bytes);
    return copy->bytes;
}

static void end_copies(void *first) {
    for (struct copy *copy = first, *next; copy; copy = next) {
        if (copy->section)
            scatter_changes(&copy->shape, copy->shape.rank, copy->section, copy->bytes);
        next = copy->next;
        free(copy);
    }
}

/* The library keeps a datatype for as long as an operation uses it. */
int hand_over(struct sections *sections, int error, const MPI_Request *request) {
    for (int index = 0; index < 2 && sections->types[index]; index++)
        PMPI_Type_free(&sections->types[index]);
    if (error || !sections->copies) {
        end_copies(sections->copies);
        return error;
    }
    /* The collective is under way, and cannot be taken back. */
    if (at_completion(*request, end_copies, sections->copies))
        end_job(MPI_ERR_NO_MEM, "a non-blocking collective on an array section", "out of memory");
    return MPI_SUCCESS;
}
