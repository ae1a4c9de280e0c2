/* C functions that call a program's Fortran procedures. Each gets a closure as its extra state. */
#pragma once

#include "arguments.h"

/* MPI 1's procedures take an INTEGER where MPI 2's take an address's worth. Its bytes come first in either. */
typedef void copy_procedure(int *object, int *key, void *extra, void *value, void *copy, int *flag, int *ierror);
typedef void delete_procedure(int *object, int *key, void *value, void *extra, int *ierror);
struct key_closure {
    copy_procedure *copy;
    delete_procedure *erase;
    MPI_Aint extra;
    bool is_of_mpi_1;
};
MPI_Comm_copy_attr_function call_copy INTERNAL(call_copy);
MPI_Comm_delete_attr_function call_delete INTERNAL(call_delete);

struct request_closure {
    void (*query)(MPI_Aint *extra, MPI_Status *status, int *ierror);
    void (*release)(MPI_Aint *extra, int *ierror);
    void (*cancel)(MPI_Aint *extra, int *is_complete, int *ierror);
    MPI_Aint extra, *variable;
};
MPI_Grequest_query_function call_query INTERNAL(call_query);
/* It frees the closure. */
MPI_Grequest_free_function call_free INTERNAL(call_free);
MPI_Grequest_cancel_function call_cancel INTERNAL(call_cancel);

typedef void conversion_procedure(void *items, MPI_Datatype *type, int *count, void *file_bytes, MPI_Offset *position,
                                  MPI_Aint *extra, int *ierror);
struct representation_closure {
    conversion_procedure *read, *write;
    void (*extent)(MPI_Datatype *type, MPI_Aint *extent, MPI_Aint *extra, int *ierror);
    MPI_Aint extra;
};
MPI_Datarep_conversion_function call_read_conversion INTERNAL(call_read_conversion);
MPI_Datarep_conversion_function call_write_conversion INTERNAL(call_write_conversion);
MPI_Datarep_extent_function call_extent INTERNAL(call_extent);
conversion_procedure mpi_conversion_fn_null_;

/* An error handler has no extra state, so its procedure is found here, by its handle. */
extern struct table handler_procedures INTERNAL(handler_procedures);
MPI_Comm_errhandler_function call_handler INTERNAL(call_handler);
