/* Data representations, and the layout that a datatype has in them. */
#include "file.h"
#include "limits.h"

/* All hosts have the same native representation, so "internal" needs no conversion either. */
static struct representation external32 = {NULL, "external32", EXTERNAL}, internal = {&external32, "internal", NATIVE},
                             native = {&internal, "native", NATIVE}, *newest = &native;

const struct representation *find_representation(const char *name) {
    const struct representation *form = __atomic_load_n(&newest, __ATOMIC_ACQUIRE);
    while (form && strcmp(form->name, name))
        form = form->next;
    return form;
}

int MPI_Register_datarep(const char *name, MPI_Datarep_conversion_function *read,
                         MPI_Datarep_conversion_function *write, MPI_Datarep_extent_function *extent, void *state) {
    REQUIRE(NO_FILE, name && *name && strlen(name) < MPI_MAX_DATAREP_STRING && extent, ARG);
    struct representation *form = malloc(sizeof *form);
    REQUIRE(NO_FILE, form, NO_MEM);
    lock_library();
    *form = (struct representation){newest, "", REGISTERED, read, write, extent, state};
    strcpy(form->name, name);
    bool is_new = !find_representation(name);
    if (is_new)
        __atomic_store_n(&newest, form, __ATOMIC_RELEASE);
    unlock_library();
    if (is_new)
        return MPI_SUCCESS;
    free(form);
    return RAISE(NO_FILE, refuse(MPI_ERR_DUP_DATAREP, "register the representation", name, "it exists"));
}

struct total {
    const struct representation *form;
    MPI_Count bytes;
};

static int add_extents(void *state, MPI_Datatype basic, MPI_Count count) {
    struct total *total = state;
    MPI_Aint extent = 0;
    if (total->form->extent(basic, &extent, total->form->state) || extent <= 0 || extent > CONVERTED_BYTES)
        return refuse(MPI_ERR_CONVERSION, "use the representation", total->form->name,
                      "its extent function has failed, or has given an extent that no element can have");
    NEED(!__builtin_mul_overflow(count, extent, &count) && !__builtin_add_overflow(total->bytes, count, &total->bytes),
         COUNT);
    return MPI_SUCCESS;
}

int stored_size(const struct representation *form, MPI_Datatype type, MPI_Count *size) {
    struct signature signature = signature_of(type);
    struct total total = {form};
    if (form->kind == REGISTERED)
        TRY(visit_elements(type, 0, signature.elements, add_extents, &total));
    *size = form->kind == NATIVE ? signature.size : form->kind == EXTERNAL ? signature.external_size : total.bytes;
    return MPI_SUCCESS;
}

/* Calls the constructor that made `model`, with other parts. Displacements that count items then scale with those,
 * and displacements in bytes stay as they are, as the standard asks. */
static int remake(const struct derived *model, const MPI_Datatype *parts, MPI_Datatype *made) {
    const int *in = integers_of(model);
    const MPI_Aint *bytes = model->contents;
    switch (model->combiner) {
    case MPI_COMBINER_DUP:
        return MPI_Type_contiguous(1, *parts, made);
    case MPI_COMBINER_CONTIGUOUS:
        return MPI_Type_contiguous(in[0], *parts, made);
    case MPI_COMBINER_VECTOR:
        return MPI_Type_vector(in[0], in[1], in[2], *parts, made);
    case MPI_COMBINER_HVECTOR:
        return MPI_Type_create_hvector(in[0], in[1], bytes[0], *parts, made);
    case MPI_COMBINER_INDEXED:
        return MPI_Type_indexed(in[0], in + 1, in + 1 + in[0], *parts, made);
    case MPI_COMBINER_HINDEXED:
        return MPI_Type_create_hindexed(in[0], in + 1, bytes, *parts, made);
    case MPI_COMBINER_INDEXED_BLOCK:
        return MPI_Type_create_indexed_block(in[0], in[1], in + 2, *parts, made);
    case MPI_COMBINER_HINDEXED_BLOCK:
        return MPI_Type_create_hindexed_block(in[0], in[1], bytes, *parts, made);
    case MPI_COMBINER_STRUCT:
        return MPI_Type_create_struct(in[0], in + 1, bytes, parts, made);
    case MPI_COMBINER_SUBARRAY:
        return MPI_Type_create_subarray(in[0], in + 1, in + 1 + in[0], in + 1 + 2 * in[0], in[1 + 3 * in[0]], *parts,
                                        made);
    case MPI_COMBINER_DARRAY:
        return MPI_Type_create_darray(in[0], in[1], in[2], in + 3, in + 3 + in[2], in + 3 + 2 * in[2],
                                      in + 3 + 3 * in[2], in[3 + 4 * in[2]], *parts, made);
    case MPI_COMBINER_RESIZED:
        return MPI_Type_create_resized(*parts, bytes[0], bytes[1], made);
    default:
        return MPI_ERR_TYPE;
    }
}

int stored_type(const struct representation *form, MPI_Datatype type, MPI_Datatype *stored) {
    if (form->kind == NATIVE || type == MPI_LB || type == MPI_UB) {
        retain_type(*stored = type);
        return MPI_SUCCESS;
    }
    const struct derived *model = look_up(&derived_types, type);
    if (!model || (model->types == 0 && model->combiner != MPI_COMBINER_STRUCT)) {
        MPI_Count size;
        return stored_size(form, type, &size) ?: MPI_Type_contiguous(size, MPI_BYTE, stored);
    }
    TEMPORARY MPI_Datatype *parts = allocate(model->types, sizeof *parts);
    int error = parts ? MPI_SUCCESS : MPI_ERR_NO_MEM;
    for (int index = 0; !error && index < model->types; index++) {
        if (index > 0 && parts_of(model)[index] == parts_of(model)[index - 1])
            retain_type(parts[index] = parts[index - 1]);
        else
            error = stored_type(form, parts_of(model)[index], &parts[index]);
    }
    error = error ?: remake(model, parts, stored);
    for (int index = 0; parts && index < model->types; index++)
        release_type(parts[index]);
    return error;
}
