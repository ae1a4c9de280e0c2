/* What the guests of MPI-IO share. */
#include "mpi_check.h"

#define OK(call) CHECK((call) == MPI_SUCCESS)
#define NO_INFO MPI_INFO_NULL
#define IGNORE MPI_STATUS_IGNORE

/* A new file, which is gone once it is closed. */
static inline MPI_File scratch_file(MPI_Comm comm, const char *name) {
    MPI_File file;
    OK(MPI_File_open(comm, name, MPI_MODE_CREATE | MPI_MODE_EXCL | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE, NO_INFO,
                     &file));
    return file;
}

static inline MPI_Offset size_of(MPI_File file) {
    MPI_Offset bytes;
    OK(MPI_File_get_size(file, &bytes));
    return bytes;
}

static inline int count_of(const MPI_Status *status, MPI_Datatype type) {
    int count;
    MPI_Get_count(status, type, &count);
    return count;
}

/* What the standard asks for between one rank's write and another's read. */
static inline void settle(MPI_File file) {
    OK(MPI_File_sync(file));
    MPI_Barrier(WORLD);
    OK(MPI_File_sync(file));
}

static inline MPI_Datatype committed(MPI_Datatype type) {
    MPI_Type_commit(&type);
    return type;
}

/* Shows `length` items of `type`, then skips as many for each other one of `ways`, and so on for ever. */
static inline void interleave(MPI_File file, int way, int ways, int length, MPI_Datatype type) {
    MPI_Datatype block, tile;
    int bytes;
    MPI_Type_contiguous(length, type, &block);
    MPI_Type_size(block, &bytes);
    MPI_Type_create_resized(block, 0, (MPI_Aint)ways * bytes, &tile);
    OK(MPI_File_set_view(file, (MPI_Offset)way * bytes, type, committed(tile), "native", NO_INFO));
    MPI_Type_free(&block);
    MPI_Type_free(&tile);
}
