/* The calls that make datatypes. Each comes down to a list of blocks. */
#include "datatype.h"

static int extent_of(MPI_Datatype type, MPI_Count *extent) {
    struct measures measures;
    NEED(find_type(type), TYPE);
    TRY(host(measure_type)(type, 0, &measures));
    *extent = measures.extent;
    return MPI_SUCCESS;
}

static int scale(MPI_Count items, MPI_Count extent, MPI_Aint *bytes) {
    return __builtin_mul_overflow(items, extent, bytes) ? MPI_ERR_COUNT : MPI_SUCCESS;
}

static int define(const struct block *blocks, int count, enum bounds bounds, const struct recipe *recipe,
                  MPI_Datatype *newtype) {
    return adopt_type(host(define_type)(blocks, count, bounds, 0, 0), recipe, newtype);
}

int MPI_Type_contiguous(int count, MPI_Datatype oldtype, MPI_Datatype *newtype) {
    struct recipe recipe = {MPI_COMBINER_CONTIGUOUS, {{&count, 1}}, .types = {&oldtype, 1}};
    return RAISE(WORLD, define(&(struct block){oldtype, 0, count, 1}, 1, NATURAL, &recipe, newtype));
}

int MPI_Type_vector(int count, int length, int stride, MPI_Datatype oldtype, MPI_Datatype *newtype) {
    struct recipe recipe = {MPI_COMBINER_VECTOR, {{&count, 1}, {&length, 1}, {&stride, 1}}, .types = {&oldtype, 1}};
    struct block block = {oldtype, 0, length, count};
    MPI_Count extent;
    return RAISE(WORLD, extent_of(oldtype, &extent) ?: scale(stride, extent, &block.stride)
                                                    ?: define(&block, 1, NATURAL, &recipe, newtype));
}

int MPI_Type_create_hvector(int count, int length, MPI_Aint stride, MPI_Datatype oldtype, MPI_Datatype *newtype) {
    struct recipe recipe = {MPI_COMBINER_HVECTOR, {{&count, 1}, {&length, 1}}, {&stride, 1}, {&oldtype, 1}};
    return RAISE(WORLD, define(&(struct block){oldtype, 0, length, count, stride}, 1, NATURAL, &recipe, newtype));
}

/* `lengths` and `types` have one entry for each block, or one for all. Displacements are in bytes
 * if they are given as `addresses`, and else in items. */
static int listed(int combiner, int count, struct numbers lengths, const int *items, const MPI_Aint *addresses,
                  struct numbers types, MPI_Datatype *newtype) {
    NEED(count >= 0, COUNT);
    NEED(count == 0 || (lengths.values && (items || addresses) && types.values), ARG);
    const int *length = lengths.values, *type = types.values;
    MPI_Count extent = 1;
    if (combiner != MPI_COMBINER_STRUCT)
        TRY(extent_of(*type, &extent));
    TEMPORARY struct block *blocks = allocate(count, sizeof *blocks);
    NEED(blocks, NO_MEM);
    for (int index = 0; index < count; index++) {
        blocks[index] = (struct block){type[index % types.count], 0, length[index % lengths.count], 1};
        TRY(scale(items ? items[index] : addresses[index], items ? extent : 1, &blocks[index].displacement));
    }
    struct recipe recipe = {
        combiner, {{&count, 1}, lengths, {items, items ? count : 0}}, {addresses, items ? 0 : count}, types};
    return define(blocks, count, combiner == MPI_COMBINER_STRUCT ? PADDED : NATURAL, &recipe, newtype);
}

#define ONE(value) ((struct numbers){&value, 1})
#define EACH(values) ((struct numbers){values, count})

int MPI_Type_indexed(int count, const int *lengths, const int *displs, MPI_Datatype oldtype, MPI_Datatype *newtype) {
    return RAISE(WORLD, listed(MPI_COMBINER_INDEXED, count, EACH(lengths), displs, NULL, ONE(oldtype), newtype));
}

int MPI_Type_create_hindexed(int count, const int *lengths, const MPI_Aint *displs, MPI_Datatype oldtype,
                             MPI_Datatype *newtype) {
    return RAISE(WORLD, listed(MPI_COMBINER_HINDEXED, count, EACH(lengths), NULL, displs, ONE(oldtype), newtype));
}

int MPI_Type_create_indexed_block(int count, int length, const int *displs, MPI_Datatype oldtype,
                                  MPI_Datatype *newtype) {
    return RAISE(WORLD, listed(MPI_COMBINER_INDEXED_BLOCK, count, ONE(length), displs, NULL, ONE(oldtype), newtype));
}

int MPI_Type_create_hindexed_block(int count, int length, const MPI_Aint *displs, MPI_Datatype oldtype,
                                   MPI_Datatype *newtype) {
    return RAISE(WORLD, listed(MPI_COMBINER_HINDEXED_BLOCK, count, ONE(length), NULL, displs, ONE(oldtype), newtype));
}

int MPI_Type_create_struct(int count, const int *lengths, const MPI_Aint *displs, const MPI_Datatype *types,
                           MPI_Datatype *newtype) {
    return RAISE(WORLD, listed(MPI_COMBINER_STRUCT, count, EACH(lengths), NULL, displs, EACH(types), newtype));
}

int MPI_Type_create_resized(MPI_Datatype oldtype, MPI_Aint lb, MPI_Aint extent, MPI_Datatype *newtype) {
    struct recipe recipe = {MPI_COMBINER_RESIZED, .addresses = {(MPI_Aint[]){lb, extent}, 2}, ONE(oldtype)};
    int answer = host(define_type)(&(struct block){oldtype, 0, 1, 1}, 1, RESIZED, lb, extent);
    return RAISE(WORLD, adopt_type(answer, &recipe, newtype));
}

static int duplicate(MPI_Datatype oldtype, MPI_Datatype *newtype) {
    struct measures measures;
    NEED(find_type(oldtype), TYPE);
    TRY(host(measure_type)(oldtype, 0, &measures));
    struct recipe recipe = {MPI_COMBINER_DUP, .types = ONE(oldtype)};
    TRY(define(&(struct block){oldtype, 0, 1, 1}, 1, NATURAL, &recipe, newtype));
    if (measures.is_committed)
        TRY(host(commit_type)(*newtype));
    return copy_attributes(find_type(oldtype), find_type(*newtype));
}

int MPI_Type_dup(MPI_Datatype oldtype, MPI_Datatype *newtype) { return RAISE(WORLD, duplicate(oldtype, newtype)); }

/* What is taken of one dimension of an array: `length` items from `first`, again every `period`. */
struct cut {
    int64_t size, first, length, period;
};

/* Returns the host's answer for a datatype that spans the whole dimension. */
static int cut_dimension(MPI_Datatype item, struct cut cut) {
    struct measures measures;
    MPI_Aint whole;
    TRY(host(measure_type)(item, 0, &measures));
    TRY(scale(cut.size, measures.extent, &whole));
    int64_t left = cut.first < cut.size ? cut.size - cut.first : 0;
    int64_t rounds = left / cut.period, rest = left % cut.period;
    struct block blocks[] = {
        {item, cut.first * measures.extent, rounds ? cut.length : 0, rounds, cut.period * measures.extent},
        {item, (cut.first + rounds * cut.period) * measures.extent, rest < cut.length ? rest : cut.length, 1},
    };
    return host(define_type)(blocks, 2, RESIZED, 0, whole);
}

static int cut_array(int ndims, const struct cut *cuts, int order, MPI_Datatype oldtype, const struct recipe *recipe,
                     MPI_Datatype *newtype) {
    NEED(order == MPI_ORDER_C || order == MPI_ORDER_FORTRAN, ARG);
    NEED(find_type(oldtype), TYPE);
    int answer = oldtype;
    for (int step = 0; step < ndims && answer >= FIRST_HANDLE; step++) {
        MPI_Datatype inner = answer;
        answer = cut_dimension(inner, cuts[order == MPI_ORDER_C ? ndims - 1 - step : step]);
        if (step > 0)
            host(free_type)(inner);
    }
    return adopt_type(answer, recipe, newtype);
}

int MPI_Type_create_subarray(int ndims, const int *sizes, const int *subsizes, const int *starts, int order,
                             MPI_Datatype oldtype, MPI_Datatype *newtype) {
    REQUIRE(WORLD, ndims > 0 && sizes && subsizes && starts, ARG);
    TEMPORARY struct cut *cuts = allocate(ndims, sizeof *cuts);
    REQUIRE(WORLD, cuts, NO_MEM);
    for (int dim = 0; dim < ndims; dim++) {
        struct cut cut = cuts[dim] = (struct cut){sizes[dim], starts[dim], subsizes[dim], sizes[dim]};
        REQUIRE(WORLD, cut.size > 0 && cut.first >= 0 && cut.length >= 0 && cut.first + cut.length <= cut.size, ARG);
    }
    struct recipe recipe = {MPI_COMBINER_SUBARRAY,
                            {ONE(ndims), {sizes, ndims}, {subsizes, ndims}, {starts, ndims}, ONE(order)},
                            .types = ONE(oldtype)};
    return RAISE(WORLD, cut_array(ndims, cuts, order, oldtype, &recipe, newtype));
}

static int distribute(int64_t size, int how, int argument, int64_t processes, int coordinate, struct cut *cut) {
    bool is_default = argument == MPI_DISTRIBUTE_DFLT_DARG;
    int64_t length = argument;
    if (how == MPI_DISTRIBUTE_NONE)
        length = size, processes = 1, coordinate = 0;
    else if (is_default)
        length = how == MPI_DISTRIBUTE_CYCLIC ? 1 : (size + processes - 1) / processes;
    NEED(size > 0 && length > 0 && how >= MPI_DISTRIBUTE_BLOCK && how <= MPI_DISTRIBUTE_NONE, ARG);
    NEED(how != MPI_DISTRIBUTE_BLOCK || length * processes >= size, ARG);
    *cut = (struct cut){size, coordinate * length, length, length * processes};
    return MPI_SUCCESS;
}

int MPI_Type_create_darray(int size, int rank, int ndims, const int *sizes, const int *distribs, const int *dargs,
                           const int *psizes, int order, MPI_Datatype oldtype, MPI_Datatype *newtype) {
    REQUIRE(WORLD, ndims > 0 && sizes && distribs && dargs && psizes, ARG);
    REQUIRE(WORLD, rank >= 0 && rank < size, RANK);
    TEMPORARY struct cut *cuts = allocate(ndims, sizeof *cuts);
    REQUIRE(WORLD, cuts, NO_MEM);
    /* The grid of processes is in row-major order, whatever that of the array. */
    int stride = size;
    for (int dim = 0; dim < ndims; dim++) {
        REQUIRE(WORLD, psizes[dim] > 0 && stride % psizes[dim] == 0, ARG);
        stride /= psizes[dim];
        int coordinate = rank / stride % psizes[dim];
        TRY_OR_RAISE(WORLD, distribute(sizes[dim], distribs[dim], dargs[dim], psizes[dim], coordinate, &cuts[dim]));
    }
    REQUIRE(WORLD, stride == 1, ARG);
    struct recipe recipe = {MPI_COMBINER_DARRAY,
                            {ONE(size), ONE(rank), ONE(ndims), {sizes, ndims}, {distribs, ndims}, {dargs, ndims},
                             {psizes, ndims}, ONE(order)},
                            .types = ONE(oldtype)};
    return RAISE(WORLD, cut_array(ndims, cuts, order, oldtype, &recipe, newtype));
}
