/* The order of a datatype's elements. Only a struct mixes them: any other derived datatype repeats its one part. */
#include "datatype.h"

static void append(struct signature *whole, struct signature part, MPI_Count times) {
    if (times == 0 || part.elements == 0)
        return;
    whole->basic = whole->elements == 0 || whole->basic == part.basic ? part.basic : MPI_DATATYPE_NULL;
    whole->elements += times * part.elements;
    whole->size += times * part.size;
    whole->external_size += times * part.external_size;
}

struct signature signature_of(MPI_Datatype type) {
    if (!is_predefined(type))
        return ((const struct derived *)look_up(&derived_types, type))->signature;
    const struct predefined *it = &predefined_types[index_of(type)];
    if (it->numbers)
        return (struct signature){1, it->numbers * it->size, it->numbers * it->external_size, type};
    struct signature signature = {0};
    for (int index = 0; index < 2 && it->pair[index]; index++)
        append(&signature, signature_of(it->pair[index]), 1);
    return signature;
}

/* A struct's first integer is its count. */
static const int *lengths_of(const struct derived *structure) { return integers_of(structure) + 1; }

struct signature compose_signature(const struct derived *derived) {
    struct signature signature = {0};
    if (derived->combiner == MPI_COMBINER_STRUCT) {
        for (int index = 0; index < derived->types; index++)
            append(&signature, signature_of(parts_of(derived)[index]), lengths_of(derived)[index]);
        return signature;
    }
    struct measures measures;
    struct signature part = signature_of(*parts_of(derived));
    if (part.size && host(measure_type)(derived->object.handle, 0, &measures) == MPI_SUCCESS)
        append(&signature, part, measures.size / part.size);
    return signature;
}

int visit_elements(MPI_Datatype type, MPI_Count first, MPI_Count count, element_visitor *visit, void *state) {
    struct signature signature = signature_of(type);
    if (count == 0 || signature.elements == 0)
        return MPI_SUCCESS;
    if (signature.basic)
        return visit(state, signature.basic, count);
    const struct derived *derived = look_up(&derived_types, type);
    if (derived && derived->combiner != MPI_COMBINER_STRUCT)
        return visit_elements(*parts_of(derived), first, count, visit, state);

    const int *lengths = derived ? lengths_of(derived) : (const int[]){1, 1};
    const MPI_Datatype *parts = derived ? parts_of(derived) : predefined_types[index_of(type)].pair;
    int members = derived ? derived->types : 2;
    first %= signature.elements;
    for (int index = 0; count > 0; index = index + 1 < members ? index + 1 : 0) {
        MPI_Count elements = lengths[index] * signature_of(parts[index]).elements;
        if (first >= elements) {
            first -= elements;
            continue;
        }
        MPI_Count taken = count < elements - first ? count : elements - first;
        TRY(visit_elements(parts[index], first, taken, visit, state));
        first = 0;
        count -= taken;
    }
    return MPI_SUCCESS;
}

struct walk {
    MPI_Datatype type;
    MPI_Count bytes_seen;
    row_visitor *visit;
    void *context;
};

static int locate_elements(void *state, MPI_Datatype basic, MPI_Count count) {
    struct walk *walk = state;
    MPI_Count size = signature_of(basic).size, end = walk->bytes_seen + count * size;
    while (walk->bytes_seen < end) {
        struct run runs[64];
        int listed = sizeof runs / sizeof *runs;
        TRY(list_runs(walk->type, walk->bytes_seen, end - walk->bytes_seen, runs, &listed));
        for (int index = 0; index < listed; index++) {
            TRY(walk->visit(walk->context, runs[index].offset, basic, runs[index].length / size));
            walk->bytes_seen += runs[index].length;
        }
    }
    return MPI_SUCCESS;
}

int walk_type(MPI_Datatype type, MPI_Count count, row_visitor *visit, void *context) {
    NEED(is_predefined(type) || look_up(&derived_types, type), TYPE);
    NEED(count >= 0 && !__builtin_mul_overflow(count, signature_of(type).size, &(MPI_Count){0}), COUNT);
    struct walk walk = {type, 0, visit, context};
    return visit_elements(type, 0, count * signature_of(type).elements, locate_elements, &walk);
}
