/* The representation external32: elements without gaps, big-endian, in sizes that the standard fixes. */
#include "datatype.h"

/* Items are packed in batches of about this many bytes, and then converted. */
enum { BATCH_BYTES = 256 << 10 };

struct conversion {
    bool to_external;
    const unsigned char *from;
    unsigned char *into;
};

/* With a constant size, the compiler makes each number one load and one store. */
#define REVERSE(bits, from, into, count)                        \
    for (MPI_Count index = 0; index < count; index++) {         \
        uint##bits##_t number;                                  \
        memcpy(&number, from + index * (bits / 8), bits / 8);   \
        number = __builtin_bswap##bits(number);                 \
        memcpy(into + index * (bits / 8), &number, bits / 8);   \
    }

static void reverse(int size, const unsigned char *from, unsigned char *into, MPI_Count count) {
    switch (size) {
    case 1: memcpy(into, from, count); break;
    case 2: REVERSE(16, from, into, count) break;
    case 4: REVERSE(32, from, into, count) break;
    case 8: REVERSE(64, from, into, count) break;
    default:
        for (MPI_Count at = 0; at < count * size; at++)
            into[at] = from[at ^ (size - 1)];
    }
}

/* Fills the bytes above the lowest `size` as the number's sign says. */
static uint64_t extend(uint64_t number, int size, bool is_signed) {
    int shift = 64 - 8 * size;
    return is_signed ? (uint64_t)((int64_t)(number << shift) >> shift) : number << shift >> shift;
}

/* A number that would lose digits is an error. */
static int convert_number(const struct predefined *type, bool to_external, const void *from, void *into) {
    int from_size = to_external ? type->size : type->external_size;
    int into_size = to_external ? type->external_size : type->size;
    uint64_t number = 0;
    memcpy(&number, from, from_size);
    if (!to_external)
        number = __builtin_bswap64(number) >> (64 - 8 * from_size);
    number = type->meaning == TRUTH ? number != 0 : extend(number, from_size, type->meaning == SIGNED);
    if (number != extend(number, into_size, type->meaning == SIGNED)) {
        explain_error(MPI_ERR_CONVERSION, "a value of %s does not fit the %d bytes that it has %s", type->name,
                      into_size, to_external ? "in external32: use a datatype of a fixed size" : "in this program");
        return MPI_ERR_CONVERSION;
    }
    if (to_external)
        number = __builtin_bswap64(number << (64 - 8 * into_size));
    memcpy(into, &number, into_size);
    return MPI_SUCCESS;
}

static int convert_elements(void *state, MPI_Datatype basic, MPI_Count count) {
    struct conversion *it = state;
    const struct predefined *type = &predefined_types[index_of(basic)];
    count *= type->numbers;
    if (type->size == type->external_size && type->meaning != TRUTH) {
        reverse(type->size, it->from, it->into, count);
        it->from += count * type->size;
        it->into += count * type->size;
        return MPI_SUCCESS;
    }
    for (; count > 0; count--) {
        TRY(convert_number(type, it->to_external, it->from, it->into));
        it->from += it->to_external ? type->size : type->external_size;
        it->into += it->to_external ? type->external_size : type->size;
    }
    return MPI_SUCCESS;
}

int convert_external(MPI_Datatype type, bool to_external, const void *from, void *into, MPI_Count first,
                     MPI_Count elements) {
    return visit_elements(type, first, elements, convert_elements, &(struct conversion){to_external, from, into});
}

static int size_of_items(const char *datarep, int count, MPI_Datatype type, MPI_Aint *bytes) {
    NEED(datarep && bytes, ARG);
    NEED(!strcmp(datarep, "external32"), UNSUPPORTED_DATAREP);
    NEED(find_type(type), TYPE);
    NEED(count >= 0 && !__builtin_mul_overflow(signature_of(type).external_size, count, bytes), COUNT);
    return MPI_SUCCESS;
}

int MPI_Pack_external_size(const char *datarep, int count, MPI_Datatype type, MPI_Aint *size) {
    return RAISE(WORLD, size_of_items(datarep, count, type, size));
}

static int repack(const char *datarep, struct items items, bool packs, unsigned char *external, MPI_Aint size,
                  MPI_Aint *position, const char *call) {
    MPI_Aint bytes;
    struct measures measures;
    NEED(position && *position >= 0 && size >= 0, ARG);
    TRY(size_of_items(datarep, items.count, items.type, &bytes));
    TRY(host(measure_type)(items.type, 0, &measures));
    NEED(measures.is_committed, TYPE);
    NEED(bytes <= size - *position, TRUNCATE);
    if (bytes == 0)
        return MPI_SUCCESS;
    NEED(external && is_in_memory(external, *position + bytes), BUFFER);

    struct signature item = signature_of(items.type);
    int most = BATCH_BYTES / item.size ?: 1;
    TEMPORARY unsigned char *packed = malloc((items.count < most ? items.count : most) * item.size);
    NEED(packed, NO_MEM);
    for (int first = 0, count; first < items.count; first += count) {
        count = items.count - first < most ? items.count - first : most;
        TEMPORARY_ITEMS struct items batch;
        TRY(packed_items(packed, count * item.size, &batch));
        struct side aside = even(packed, batch.count, batch.type);
        uintptr_t address = (uintptr_t)items.address + first * measures.extent;
        struct side own = even((void *)address, count, items.type);
        unsigned char *place = external + *position + first * item.external_size;
        if (packs)
            TRY(copy_locally(own, aside, call));
        TRY(convert_external(items.type, packs, packs ? packed : place, packs ? place : packed, 0,
                             count * item.elements));
        if (!packs)
            TRY(copy_locally(aside, own, call));
    }
    *position += bytes;
    return MPI_SUCCESS;
}

int MPI_Pack_external(const char *datarep, const void *in, int count, MPI_Datatype type, void *out, MPI_Aint size,
                      MPI_Aint *position) {
    return RAISE(WORLD, repack(datarep, (struct items){in, count, type}, true, out, size, position, __func__));
}

int MPI_Unpack_external(const char *datarep, const void *in, MPI_Aint size, MPI_Aint *position, void *out, int count,
                        MPI_Datatype type) {
    struct items items = {out, count, type};
    return RAISE(WORLD, repack(datarep, items, false, (void *)in, size, position, __func__));
}
