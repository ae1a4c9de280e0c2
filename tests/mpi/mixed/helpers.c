/* The C half of main.f90. */
#include <assert.h>
#include <mpi.h>

static MPI_Aint *attribute(MPI_Comm comm, int key) {
    MPI_Aint *value;
    int found;
    MPI_Comm_get_attr(comm, key, &value, &found);
    assert(found);
    return value;
}

void look_in_c(MPI_Fint *handle, int key, MPI_F08_status *status, MPI_F08_status *ignored, MPI_Fint *request,
               MPI_Aint *address) {
    static MPI_Aint own;
    MPI_Comm comm = MPI_Comm_f2c(*handle), copy;
    assert(*attribute(comm, key) == -42 && attribute(comm, key) != attribute(MPI_COMM_WORLD, key));

    /* A collective on a section that Fortran has started ends here. */
    MPI_Request started = MPI_Request_f2c(*request);
    MPI_Wait(&started, MPI_STATUS_IGNORE);
    *request = MPI_Request_c2f(started);

    /* Fortran's MPI_COMM_DUP_FN leaves a pointer a pointer. */
    MPI_Comm_set_attr(comm, key, &own);
    MPI_Comm_dup(comm, &copy);
    assert(attribute(copy, key) == &own);
    *address = (MPI_Aint)&own;

    MPI_Status converted;
    int count;
    MPI_Status_f082c(status, &converted);
    MPI_Get_count(&converted, MPI_INT, &count);
    assert(count == 2 && converted.MPI_TAG == 9 && ignored == MPI_F08_STATUS_IGNORE);
    converted.MPI_TAG++;
    MPI_Status_set_elements(&converted, MPI_INT, 5);
    MPI_Status_c2f08(&converted, status);
}
