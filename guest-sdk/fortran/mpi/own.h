/* The calls that mean something else in Fortran than in C. Each stands in for the C function of its name, and gets
 * its arguments converted as usual. CALL gives a C function under the prefix that this binding is compiled for. */
#include "callbacks.h"
#include "mpi/quickest.h"
#include "sections.h"

#define FAIL(name, class) handle_error(WORLD, MPI_ERR_##class, "MPI_" #name)

/* The compiler takes it that two names never mean one function. */
QUICK bool are_the_same(void *one, void *other) {
    __asm__("" : "+r"(one));
    return one == other;
}

/* These mean the same as in C. They only save its frame, unless a profiler has taken its place. */
#define QUICKLY(name, ...) (are_the_same(CALL(name), PMPI_##name) ? quick_##name(__VA_ARGS__) : CALL(name)(__VA_ARGS__))
#define own_Send(...) QUICKLY(Send, __VA_ARGS__)
#define own_Recv(...) QUICKLY(Recv, __VA_ARGS__)
#define own_Allreduce(...) QUICKLY(Allreduce, __VA_ARGS__)

/* Without type(c_ptr) there is no way to return the address, and programs pass the buffer itself. */
static int own_Buffer_detach(void *unused, int *size) { return CALL(Buffer_detach)(&(void *){NULL}, size); }

/* The compiler has to assume that it changes the buffer, which is all that it is for. */
static void own_F_sync_reg(void *buffer) {}

static int own_Sizeof(const CFI_cdesc_t *variable, int *size) {
    *size = variable->elem_len;
    return MPI_SUCCESS;
}

#define CREATE_KEY(name, Extra, is_of_mpi_1)                                \
    static int own_##name(void *copy, void *erase, int *key, Extra extra) { \
        struct key_closure *closure = malloc(sizeof *closure);              \
        if (!closure)                                                       \
            return FAIL(name, NO_MEM);                                      \
        *closure = (struct key_closure){copy, erase, extra, is_of_mpi_1};   \
        int error = CALL(name)(call_copy, call_delete, key, closure);       \
        error ? free(closure) : mark_fortran_key(*key, closure);            \
        return error;                                                       \
    }
#define ATTRIBUTES(set, get, Number)                                      \
    static int own_##set(int handle, int key, MPI_Aint value) {           \
        TRY(CALL(set)(handle, key, (void *)value));                       \
        mark_fortran_attribute(handle, key);                              \
        return MPI_SUCCESS;                                               \
    }                                                                     \
    static int own_##get(int handle, int key, Number *value, int *flag) { \
        void *in_c;                                                       \
        TRY(CALL(get)(handle, key, &in_c, flag));                         \
        if (*flag)                                                        \
            *value = attribute_in_fortran(handle, key, in_c);             \
        return MPI_SUCCESS;                                               \
    }

CREATE_KEY(Comm_create_keyval, MPI_Aint, false)
CREATE_KEY(Type_create_keyval, MPI_Aint, false)
CREATE_KEY(Win_create_keyval, MPI_Aint, false)
CREATE_KEY(Keyval_create, int, true)
ATTRIBUTES(Comm_set_attr, Comm_get_attr, MPI_Aint)
ATTRIBUTES(Type_set_attr, Type_get_attr, MPI_Aint)
ATTRIBUTES(Win_set_attr, Win_get_attr, MPI_Aint)
ATTRIBUTES(Attr_put, Attr_get, int)

#define CREATE_HANDLER(name)                                                    \
    static int own_##name(void *procedure, MPI_Errhandler *handler) {           \
        TRY(CALL(name)(call_handler, handler));                                 \
        if (set_entry(&handler_procedures, *handler, procedure) == MPI_SUCCESS) \
            return MPI_SUCCESS;                                                 \
        PMPI_Errhandler_free(handler);                                          \
        return FAIL(name, NO_MEM);                                              \
    }

CREATE_HANDLER(Comm_create_errhandler)
CREATE_HANDLER(Win_create_errhandler)
CREATE_HANDLER(File_create_errhandler)
CREATE_HANDLER(Errhandler_create)

static int own_Grequest_start(void *query, void *release, void *cancel, MPI_Aint *extra, MPI_Request *request) {
    struct request_closure *closure = malloc(sizeof *closure);
    if (!closure)
        return FAIL(Grequest_start, NO_MEM);
    *closure = (struct request_closure){query, release, cancel, *extra, extra};
    int error = CALL(Grequest_start)(call_query, call_free, call_cancel, closure, request);
    if (error)
        free(closure);
    return error;
}

/* A representation is never removed, so its closure stays. */
static int own_Register_datarep(const char *name, void *read, void *write, void *extent, MPI_Aint extra) {
    struct representation_closure *closure = malloc(sizeof *closure);
    if (!closure)
        return FAIL(Register_datarep, NO_MEM);
    *closure = (struct representation_closure){read, write, extent, extra};
    int error = CALL(Register_datarep)(name, read == mpi_conversion_fn_null_ ? NULL : call_read_conversion,
                                       write == mpi_conversion_fn_null_ ? NULL : call_write_conversion, call_extent,
                                       closure);
    if (error)
        free(closure);
    return error;
}

/* MPI 1 has addresses in an INTEGER. One that does not fit would quietly mean another place. */
#define NARROWING(name, Subject, cure)                                                    \
    static int own_##name(Subject subject, int *result) {                                 \
        MPI_Aint wide;                                                                    \
        TRY(CALL(name)(subject, &wide));                                                  \
        if ((*result = wide) == wide)                                                     \
            return MPI_SUCCESS;                                                           \
        explain_error(MPI_ERR_ARG, "the result does not fit an INTEGER: use MPI_" #cure); \
        return FAIL(name, ARG);                                                           \
    }

NARROWING(Address, const void *, Get_address)
NARROWING(Type_extent, MPI_Datatype, Type_get_extent)
NARROWING(Type_lb, MPI_Datatype, Type_get_extent)
NARROWING(Type_ub, MPI_Datatype, Type_get_extent)

#define WIDENING(name, Types)                                                                                     \
    static int own_##name(int count, const int *lengths, const int *places, Types types, MPI_Datatype *newtype) { \
        TEMPORARY MPI_Aint *wide = allocate(count > 0 ? count : 0, sizeof *wide);                                 \
        if (!wide)                                                                                                \
            return FAIL(name, NO_MEM);                                                                            \
        for (int index = 0; index < count; index++)                                                               \
            wide[index] = places[index];                                                                          \
        return CALL(name)(count, lengths, wide, types, newtype);                                                  \
    }

WIDENING(Type_hindexed, MPI_Datatype)
WIDENING(Type_struct, const MPI_Datatype *)
