/* Handles and statuses between C and Fortran. They have the same bytes in both. */
#include "languages.h"

#define CONVERSIONS(Name, Handle)                               \
    MPI_Fint MPI_##Name##_c2f(Handle handle) { return handle; } \
    Handle MPI_##Name##_f2c(MPI_Fint handle) { return handle; }

CONVERSIONS(Comm, MPI_Comm)
CONVERSIONS(Errhandler, MPI_Errhandler)
CONVERSIONS(File, MPI_File)
CONVERSIONS(Group, MPI_Group)
CONVERSIONS(Info, MPI_Info)
CONVERSIONS(Message, MPI_Message)
CONVERSIONS(Op, MPI_Op)
CONVERSIONS(Request, MPI_Request)
CONVERSIONS(Type, MPI_Datatype)
CONVERSIONS(Win, MPI_Win)

_Static_assert(sizeof(MPI_Status) <= sizeof *ignored_statuses && sizeof(MPI_F08_status) == sizeof *ignored_statuses,
               "Fortran's statuses are used as they are");

MPI_Fint ignored_statuses[2][MPI_F_STATUS_SIZE];
MPI_Fint *MPI_F_STATUS_IGNORE = ignored_statuses[0], *MPI_F_STATUSES_IGNORE = ignored_statuses[1];
MPI_F08_status *MPI_F08_STATUS_IGNORE = (MPI_F08_status *)ignored_statuses[0];
MPI_F08_status *MPI_F08_STATUSES_IGNORE = (MPI_F08_status *)ignored_statuses[1];

static int copy_status(const void *from, void *into) {
    NEED(from && into && !is_ignored(from) && !is_ignored(into), ARG);
    memmove(into, from, sizeof(MPI_Status));
    return MPI_SUCCESS;
}

int MPI_Status_c2f(const MPI_Status *from, MPI_Fint *into) { return RAISE(WORLD, copy_status(from, into)); }
int MPI_Status_f2c(const MPI_Fint *from, MPI_Status *into) { return RAISE(WORLD, copy_status(from, into)); }
int MPI_Status_c2f08(const MPI_Status *from, MPI_F08_status *into) { return RAISE(WORLD, copy_status(from, into)); }
int MPI_Status_f082c(const MPI_F08_status *from, MPI_Status *into) { return RAISE(WORLD, copy_status(from, into)); }
int MPI_Status_f2f08(const MPI_Fint *from, MPI_F08_status *into) { return RAISE(WORLD, copy_status(from, into)); }
int MPI_Status_f082f(const MPI_F08_status *from, MPI_Fint *into) { return RAISE(WORLD, copy_status(from, into)); }
