/* Part of <mpi.h>: MPI-IO, which Rove leaves out. Many programs have it on a path that they seldom
 * take, so these calls link, and end the job with their name if they are made. */
#ifdef __cplusplus
extern "C" {
#endif

/* The library defines it as the body of each call. */
#ifndef ROVE_MPI_IO
#define ROVE_MPI_IO
#endif

typedef void MPI_File_errhandler_function(MPI_File *file, int *code, ...);
int MPI_File_open(MPI_Comm comm, const char *name, int mode, MPI_Info info, MPI_File *file) ROVE_MPI_IO;
int MPI_File_close(MPI_File *file) ROVE_MPI_IO;
int MPI_File_delete(const char *name, MPI_Info info) ROVE_MPI_IO;
int MPI_File_set_size(MPI_File file, MPI_Offset size) ROVE_MPI_IO;
int MPI_File_preallocate(MPI_File file, MPI_Offset size) ROVE_MPI_IO;
int MPI_File_get_size(MPI_File file, MPI_Offset *result) ROVE_MPI_IO;
int MPI_File_get_position(MPI_File file, MPI_Offset *result) ROVE_MPI_IO;
int MPI_File_get_position_shared(MPI_File file, MPI_Offset *result) ROVE_MPI_IO;
int MPI_File_get_byte_offset(MPI_File file, MPI_Offset offset, MPI_Offset *result) ROVE_MPI_IO;
int MPI_File_get_group(MPI_File file, MPI_Group *group) ROVE_MPI_IO;
int MPI_File_get_amode(MPI_File file, int *result) ROVE_MPI_IO;
int MPI_File_get_atomicity(MPI_File file, int *result) ROVE_MPI_IO;
int MPI_File_set_atomicity(MPI_File file, int flag) ROVE_MPI_IO;
int MPI_File_set_info(MPI_File file, MPI_Info info) ROVE_MPI_IO;
int MPI_File_get_info(MPI_File file, MPI_Info *info) ROVE_MPI_IO;
int MPI_File_set_view(MPI_File file, MPI_Offset offset, MPI_Datatype etype, MPI_Datatype filetype, const char *datarep,
    MPI_Info info) ROVE_MPI_IO;
int MPI_File_get_view(MPI_File file, MPI_Offset *offset, MPI_Datatype *etype, MPI_Datatype *filetype,
    char *datarep) ROVE_MPI_IO;
int MPI_File_get_type_extent(MPI_File file, MPI_Datatype type, MPI_Aint *extent) ROVE_MPI_IO;
int MPI_File_seek(MPI_File file, MPI_Offset offset, int whence) ROVE_MPI_IO;
int MPI_File_seek_shared(MPI_File file, MPI_Offset offset, int whence) ROVE_MPI_IO;
int MPI_File_sync(MPI_File file) ROVE_MPI_IO;
int MPI_File_read(MPI_File file, void *buffer, int count, MPI_Datatype type, MPI_Status *status) ROVE_MPI_IO;
int MPI_File_read_all(MPI_File file, void *buffer, int count, MPI_Datatype type, MPI_Status *status) ROVE_MPI_IO;
int MPI_File_read_shared(MPI_File file, void *buffer, int count, MPI_Datatype type, MPI_Status *status) ROVE_MPI_IO;
int MPI_File_read_ordered(MPI_File file, void *buffer, int count, MPI_Datatype type, MPI_Status *status) ROVE_MPI_IO;
int MPI_File_write(MPI_File file, const void *buffer, int count, MPI_Datatype type, MPI_Status *status) ROVE_MPI_IO;
int MPI_File_write_all(MPI_File file, const void *buffer, int count, MPI_Datatype type, MPI_Status *status) ROVE_MPI_IO;
int MPI_File_write_shared(MPI_File file, const void *buffer, int count, MPI_Datatype type,
    MPI_Status *status) ROVE_MPI_IO;
int MPI_File_write_ordered(MPI_File file, const void *buffer, int count, MPI_Datatype type,
    MPI_Status *status) ROVE_MPI_IO;
int MPI_File_read_at(MPI_File file, MPI_Offset offset, void *buffer, int count, MPI_Datatype type,
    MPI_Status *status) ROVE_MPI_IO;
int MPI_File_read_at_all(MPI_File file, MPI_Offset offset, void *buffer, int count, MPI_Datatype type,
    MPI_Status *status) ROVE_MPI_IO;
int MPI_File_write_at(MPI_File file, MPI_Offset offset, const void *buffer, int count, MPI_Datatype type,
    MPI_Status *status) ROVE_MPI_IO;
int MPI_File_write_at_all(MPI_File file, MPI_Offset offset, const void *buffer, int count, MPI_Datatype type,
    MPI_Status *status) ROVE_MPI_IO;
int MPI_File_iread(MPI_File file, void *buffer, int count, MPI_Datatype type, MPI_Request *request) ROVE_MPI_IO;
int MPI_File_iread_all(MPI_File file, void *buffer, int count, MPI_Datatype type, MPI_Request *request) ROVE_MPI_IO;
int MPI_File_iread_shared(MPI_File file, void *buffer, int count, MPI_Datatype type, MPI_Request *request) ROVE_MPI_IO;
int MPI_File_iwrite(MPI_File file, const void *buffer, int count, MPI_Datatype type, MPI_Request *request) ROVE_MPI_IO;
int MPI_File_iwrite_all(MPI_File file, const void *buffer, int count, MPI_Datatype type,
    MPI_Request *request) ROVE_MPI_IO;
int MPI_File_iwrite_shared(MPI_File file, const void *buffer, int count, MPI_Datatype type,
    MPI_Request *request) ROVE_MPI_IO;
int MPI_File_iread_at(MPI_File file, MPI_Offset offset, void *buffer, int count, MPI_Datatype type,
    MPI_Request *request) ROVE_MPI_IO;
int MPI_File_iread_at_all(MPI_File file, MPI_Offset offset, void *buffer, int count, MPI_Datatype type,
    MPI_Request *request) ROVE_MPI_IO;
int MPI_File_iwrite_at(MPI_File file, MPI_Offset offset, const void *buffer, int count, MPI_Datatype type,
    MPI_Request *request) ROVE_MPI_IO;
int MPI_File_iwrite_at_all(MPI_File file, MPI_Offset offset, const void *buffer, int count, MPI_Datatype type,
    MPI_Request *request) ROVE_MPI_IO;
int MPI_File_read_all_begin(MPI_File file, void *buffer, int count, MPI_Datatype type) ROVE_MPI_IO;
int MPI_File_read_ordered_begin(MPI_File file, void *buffer, int count, MPI_Datatype type) ROVE_MPI_IO;
int MPI_File_write_all_begin(MPI_File file, const void *buffer, int count, MPI_Datatype type) ROVE_MPI_IO;
int MPI_File_write_ordered_begin(MPI_File file, const void *buffer, int count, MPI_Datatype type) ROVE_MPI_IO;
int MPI_File_read_at_all_begin(MPI_File file, MPI_Offset offset, void *buffer, int count,
    MPI_Datatype type) ROVE_MPI_IO;
int MPI_File_write_at_all_begin(MPI_File file, MPI_Offset offset, const void *buffer, int count,
    MPI_Datatype type) ROVE_MPI_IO;
int MPI_File_read_all_end(MPI_File file, void *buffer, MPI_Status *status) ROVE_MPI_IO;
int MPI_File_read_ordered_end(MPI_File file, void *buffer, MPI_Status *status) ROVE_MPI_IO;
int MPI_File_read_at_all_end(MPI_File file, void *buffer, MPI_Status *status) ROVE_MPI_IO;
int MPI_File_write_all_end(MPI_File file, const void *buffer, MPI_Status *status) ROVE_MPI_IO;
int MPI_File_write_ordered_end(MPI_File file, const void *buffer, MPI_Status *status) ROVE_MPI_IO;
int MPI_File_write_at_all_end(MPI_File file, const void *buffer, MPI_Status *status) ROVE_MPI_IO;
int MPI_File_create_errhandler(MPI_File_errhandler_function *function, MPI_Errhandler *handler);
int MPI_File_set_errhandler(MPI_File file, MPI_Errhandler handler);
int MPI_File_get_errhandler(MPI_File file, MPI_Errhandler *handler);
int MPI_File_call_errhandler(MPI_File file, int code);

#ifdef __cplusplus
}
#endif
