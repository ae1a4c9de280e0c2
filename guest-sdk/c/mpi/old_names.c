/* The calls of MPI 1 that MPI 2 renamed. Many programs still have them. */
#include "library.h"

int MPI_Address(const void *location, MPI_Aint *address) { return MPI_Get_address(location, address); }

int MPI_Type_hvector(int count, int length, MPI_Aint stride, MPI_Datatype type, MPI_Datatype *newtype) {
    return MPI_Type_create_hvector(count, length, stride, type, newtype);
}

int MPI_Type_hindexed(int count, const int *lengths, const MPI_Aint *places, MPI_Datatype type, MPI_Datatype *newtype) {
    return MPI_Type_create_hindexed(count, lengths, places, type, newtype);
}

int MPI_Type_struct(int count, const int *lengths, const MPI_Aint *places, const MPI_Datatype *types,
                    MPI_Datatype *newtype) {
    return MPI_Type_create_struct(count, lengths, places, types, newtype);
}

int MPI_Keyval_create(MPI_Copy_function *copy, MPI_Delete_function *erase, int *key, void *extra) {
    return MPI_Comm_create_keyval(copy, erase, key, extra);
}

int MPI_Keyval_free(int *key) { return MPI_Comm_free_keyval(key); }
int MPI_Attr_put(MPI_Comm comm, int key, void *value) { return MPI_Comm_set_attr(comm, key, value); }
int MPI_Attr_get(MPI_Comm comm, int key, void *value, int *flag) { return MPI_Comm_get_attr(comm, key, value, flag); }
int MPI_Attr_delete(MPI_Comm comm, int key) { return MPI_Comm_delete_attr(comm, key); }

int MPI_Errhandler_create(MPI_Handler_function *function, MPI_Errhandler *handler) {
    return MPI_Comm_create_errhandler(function, handler);
}

int MPI_Errhandler_set(MPI_Comm comm, MPI_Errhandler handler) { return MPI_Comm_set_errhandler(comm, handler); }
int MPI_Errhandler_get(MPI_Comm comm, MPI_Errhandler *handler) { return MPI_Comm_get_errhandler(comm, handler); }
