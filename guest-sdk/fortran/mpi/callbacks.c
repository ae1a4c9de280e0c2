#include "callbacks.h"

int call_copy(int object, int key, void *extra, void *value, void *copy, int *flag) {
    struct key_closure *closure = extra;
    MPI_Aint copied = 0;
    int error = MPI_SUCCESS;
    closure->copy(&object, &key, &closure->extra, &value, &copied, flag, &error);
    *(MPI_Aint *)copy = closure->is_of_mpi_1 ? (int)copied : copied;
    return error;
}

int call_delete(int object, int key, void *value, void *extra) {
    struct key_closure *closure = extra;
    int error = MPI_SUCCESS;
    closure->erase(&object, &key, &value, &closure->extra, &error);
    return error;
}

/* By the standard the extra state is a value, whose variable may be gone. But other libraries pass that variable, and
 * a procedure that changes it counts on that. */
static void keep_extra(struct request_closure *closure, MPI_Aint extra) {
    if (extra != closure->extra)
        *closure->variable = closure->extra = extra;
}

int call_query(void *state, MPI_Status *status) {
    struct request_closure *closure = state;
    MPI_Aint extra = closure->extra;
    int error = MPI_SUCCESS;
    closure->query(&extra, status, &error);
    keep_extra(closure, extra);
    return error;
}

int call_free(void *state) {
    TEMPORARY struct request_closure *closure = state;
    MPI_Aint extra = closure->extra;
    int error = MPI_SUCCESS;
    closure->release(&extra, &error);
    keep_extra(closure, extra);
    return error;
}

int call_cancel(void *state, int is_complete) {
    struct request_closure *closure = state;
    MPI_Aint extra = closure->extra;
    int error = MPI_SUCCESS;
    closure->cancel(&extra, &is_complete, &error);
    keep_extra(closure, extra);
    return error;
}

int call_read_conversion(void *items, MPI_Datatype type, int count, void *bytes, MPI_Offset position, void *extra) {
    struct representation_closure *closure = extra;
    int error = MPI_SUCCESS;
    closure->read(items, &type, &count, bytes, &position, &closure->extra, &error);
    return error;
}

int call_write_conversion(void *items, MPI_Datatype type, int count, void *bytes, MPI_Offset position, void *extra) {
    struct representation_closure *closure = extra;
    int error = MPI_SUCCESS;
    closure->write(items, &type, &count, bytes, &position, &closure->extra, &error);
    return error;
}

int call_extent(MPI_Datatype type, MPI_Aint *extent, void *extra) {
    struct representation_closure *closure = extra;
    int error = MPI_SUCCESS;
    closure->extent(&type, extent, &closure->extra, &error);
    return error;
}

struct table handler_procedures = {HANDLER};

void call_handler(int *handle, int *code, ...) {
    const struct object *object = comm_object(*handle) ?: find_window(*handle) ?: find_file(*handle) ?: &no_file;
    void (*procedure)(int *handle, int *code) = look_up(&handler_procedures, object->handler);
    procedure(handle, code);
}

/* The procedures that the standard predefines. */

#define ALIAS(name, function) extern __typeof(function) name __attribute__((alias(#function)))

void mpi_null_copy_fn_(int *object, int *key, void *extra, void *value, void *copy, int *flag, int *ierror) {
    *flag = false;
    *ierror = MPI_SUCCESS;
}
ALIAS(mpi_comm_null_copy_fn_, mpi_null_copy_fn_);
ALIAS(mpi_type_null_copy_fn_, mpi_null_copy_fn_);
ALIAS(mpi_win_null_copy_fn_, mpi_null_copy_fn_);

void mpi_dup_fn_(int *object, int *key, void *extra, int *value, int *copy, int *flag, int *ierror) {
    *copy = *value;
    *flag = true;
    *ierror = MPI_SUCCESS;
}

void mpi_comm_dup_fn_(int *object, int *key, void *extra, MPI_Aint *value, MPI_Aint *copy, int *flag, int *ierror) {
    *copy = *value;
    *flag = true;
    *ierror = MPI_SUCCESS;
}
ALIAS(mpi_type_dup_fn_, mpi_comm_dup_fn_);
ALIAS(mpi_win_dup_fn_, mpi_comm_dup_fn_);

void mpi_null_delete_fn_(int *object, int *key, void *value, void *extra, int *ierror) { *ierror = MPI_SUCCESS; }
ALIAS(mpi_comm_null_delete_fn_, mpi_null_delete_fn_);
ALIAS(mpi_type_null_delete_fn_, mpi_null_delete_fn_);
ALIAS(mpi_win_null_delete_fn_, mpi_null_delete_fn_);

/* Only its address has a meaning. */
void mpi_conversion_fn_null_(void *items, MPI_Datatype *type, int *count, void *file_bytes, MPI_Offset *position,
                             MPI_Aint *extra, int *ierror) {
    *ierror = MPI_ERR_CONVERSION;
}
