/* Datatypes: their life, and questions about them. */
#include "datatype.h"

static struct object predefined[PREDEFINED_TYPES];
struct table derived_types = {TYPE};

static struct derived *find_derived(MPI_Datatype type) {
    struct derived *derived = look_up(&derived_types, type);
    return derived && derived->handles > 0 ? derived : NULL;
}

struct object *find_type(MPI_Datatype type) {
    if (!is_predefined(type))
        return (struct object *)find_derived(type);
    struct object *object = &predefined[index_of(type)];
    lock_library();
    if (!object->handle) {
        object->handle = type;
        strcpy(object->name, predefined_types[index_of(type)].name);
    }
    unlock_library();
    return object;
}

void retain_type(MPI_Datatype type) {
    struct derived *derived = look_up(&derived_types, type);
    if (derived)
        retain(&derived->users);
}

void release_type(MPI_Datatype type) {
    struct derived *derived = look_up(&derived_types, type);
    if (!derived || !was_last(&derived->users))
        return;
    set_entry(&derived_types, type, NULL);
    host(free_type)(type);
    for (int index = 0; index < derived->types; index++)
        release_type(parts_of(derived)[index]);
    free(derived);
}

static int *append(int *end, struct numbers numbers) {
    memcpy(end, numbers.values, numbers.count * sizeof(int));
    return end + numbers.count;
}

int adopt_type(int answer, const struct recipe *recipe, MPI_Datatype *newtype) {
    enum { LISTS = sizeof recipe->integers / sizeof *recipe->integers };
    MPI_Datatype type;
    TRY(keep(answer, &type));
    int integers = 0, addresses = recipe->addresses.count, types = recipe->types.count;
    for (int list = 0; list < LISTS; list++)
        integers += recipe->integers[list].count;
    struct derived *derived = malloc(sizeof *derived + addresses * sizeof(MPI_Aint) + (integers + types) * sizeof(int));
    if (!newtype || !derived || set_entry(&derived_types, type, derived)) {
        free(derived);
        host(free_type)(type);
        return newtype ? MPI_ERR_NO_MEM : MPI_ERR_ARG;
    }
    *derived = (struct derived){{type}, 1, 1, recipe->combiner, integers, addresses, types};
    memcpy(derived->contents, recipe->addresses.values, addresses * sizeof(MPI_Aint));
    int *end = integers_of(derived);
    for (int list = 0; list < LISTS; list++)
        end = append(end, recipe->integers[list]);
    append(end, recipe->types);
    for (int index = 0; index < types; index++)
        retain_type(parts_of(derived)[index]);
    derived->signature = recipe->basic ? signature_of(recipe->basic) : compose_signature(derived);
    *newtype = type;
    return MPI_SUCCESS;
}

int MPI_Type_commit(MPI_Datatype *type) {
    REQUIRE(WORLD, type && find_type(*type), TYPE);
    return RAISE(WORLD, host(commit_type)(*type));
}

int MPI_Type_free(MPI_Datatype *type) {
    struct derived *derived = type ? find_derived(*type) : NULL;
    /* Those for Fortran's kinds count as predefined. */
    REQUIRE(WORLD, derived && derived->combiner < MPI_COMBINER_F90_REAL, TYPE);
    if (derived->handles == 1)
        TRY_OR_RAISE(WORLD, delete_attributes(&derived->object));
    was_last(&derived->handles);
    release_type(*type);
    *type = MPI_DATATYPE_NULL;
    return MPI_SUCCESS;
}

/* Declares the datatype's `measures`, or raises the error. */
#define MEASURE(type, has_results)    \
    struct measures measures;         \
    REQUIRE(WORLD, has_results, ARG); \
    TRY_OR_RAISE(WORLD, host(measure_type)(type, 0, &measures))

#define MEASUREMENT(name, Number, value)                     \
    int MPI_Type_##name(MPI_Datatype type, Number *result) { \
        MEASURE(type, result);                               \
        *result = (value);                                   \
        return MPI_SUCCESS;                                  \
    }
#define BOUNDS(name, Number, lower, width)                               \
    int MPI_Type_##name(MPI_Datatype type, Number *lb, Number *extent) { \
        MEASURE(type, lb && extent);                                     \
        *lb = measures.lower;                                            \
        *extent = measures.width;                                        \
        return MPI_SUCCESS;                                              \
    }

MEASUREMENT(size, int, measures.size > INT_MAX ? MPI_UNDEFINED : measures.size)
MEASUREMENT(size_x, MPI_Count, measures.size)
MEASUREMENT(extent, MPI_Aint, measures.extent)
MEASUREMENT(lb, MPI_Aint, measures.lb)
MEASUREMENT(ub, MPI_Aint, measures.lb + measures.extent)
BOUNDS(get_extent, MPI_Aint, lb, extent)
BOUNDS(get_extent_x, MPI_Count, lb, extent)
BOUNDS(get_true_extent, MPI_Aint, true_lb, true_extent)
BOUNDS(get_true_extent_x, MPI_Count, true_lb, true_extent)

int MPI_Type_get_envelope(MPI_Datatype type, int *integers, int *addresses, int *types, int *combiner) {
    static const struct derived named = {.combiner = MPI_COMBINER_NAMED};
    const struct derived *derived = is_predefined(type) ? &named : find_derived(type);
    REQUIRE(WORLD, derived, TYPE);
    REQUIRE(WORLD, integers && addresses && types && combiner, ARG);
    *integers = derived->integers;
    *addresses = derived->addresses;
    *types = derived->types;
    *combiner = derived->combiner;
    return MPI_SUCCESS;
}

int MPI_Type_get_contents(MPI_Datatype type, int max_integers, int max_addresses, int max_types, int *integers,
                          MPI_Aint *addresses, MPI_Datatype *types) {
    struct derived *derived = find_derived(type);
    REQUIRE(WORLD, derived, TYPE);
    REQUIRE(WORLD, (integers ? max_integers : 0) >= derived->integers, ARG);
    REQUIRE(WORLD, (addresses ? max_addresses : 0) >= derived->addresses, ARG);
    REQUIRE(WORLD, (types ? max_types : 0) >= derived->types, ARG);
    memcpy(integers, integers_of(derived), derived->integers * sizeof(int));
    memcpy(addresses, derived->contents, derived->addresses * sizeof(MPI_Aint));
    for (int index = 0; index < derived->types; index++) {
        struct derived *part = look_up(&derived_types, types[index] = parts_of(derived)[index]);
        if (part) {
            retain(&part->users);
            retain(&part->handles);
        }
    }
    return MPI_SUCCESS;
}
