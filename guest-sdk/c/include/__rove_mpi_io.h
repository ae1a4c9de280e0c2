/* Part of <mpi.h>: MPI-IO. */
#ifdef __cplusplus
extern "C" {
#endif

typedef int MPI_Datarep_conversion_function(void *buffer, MPI_Datatype type, int count, void *stored,
    MPI_Offset position, void *state);
typedef int MPI_Datarep_extent_function(MPI_Datatype type, MPI_Aint *extent, void *state);
#define MPI_CONVERSION_FN_NULL ((MPI_Datarep_conversion_function *)0)
int MPI_Register_datarep(const char *name, MPI_Datarep_conversion_function *read,
    MPI_Datarep_conversion_function *write, MPI_Datarep_extent_function *extent, void *state);
typedef void MPI_File_errhandler_function(MPI_File *file, int *code, ...);
int MPI_File_open(MPI_Comm comm, const char *name, int mode, MPI_Info info, MPI_File *file);
int MPI_File_close(MPI_File *file);
int MPI_File_delete(const char *name, MPI_Info info);
int MPI_File_set_size(MPI_File file, MPI_Offset size);
int MPI_File_preallocate(MPI_File file, MPI_Offset size);
int MPI_File_get_size(MPI_File file, MPI_Offset *result);
int MPI_File_get_position(MPI_File file, MPI_Offset *result);
int MPI_File_get_position_shared(MPI_File file, MPI_Offset *result);
int MPI_File_get_byte_offset(MPI_File file, MPI_Offset offset, MPI_Offset *result);
int MPI_File_get_group(MPI_File file, MPI_Group *group);
int MPI_File_get_amode(MPI_File file, int *result);
int MPI_File_get_atomicity(MPI_File file, int *result);
int MPI_File_set_atomicity(MPI_File file, int flag);
int MPI_File_set_info(MPI_File file, MPI_Info info);
int MPI_File_get_info(MPI_File file, MPI_Info *info);
int MPI_File_set_view(MPI_File file, MPI_Offset offset, MPI_Datatype etype, MPI_Datatype filetype, const char *datarep,
    MPI_Info info);
int MPI_File_get_view(MPI_File file, MPI_Offset *offset, MPI_Datatype *etype, MPI_Datatype *filetype,
    char *datarep);
int MPI_File_get_type_extent(MPI_File file, MPI_Datatype type, MPI_Aint *extent);
int MPI_File_seek(MPI_File file, MPI_Offset offset, int whence);
int MPI_File_seek_shared(MPI_File file, MPI_Offset offset, int whence);
int MPI_File_sync(MPI_File file);
int MPI_File_read(MPI_File file, void *buffer, int count, MPI_Datatype type, MPI_Status *status);
int MPI_File_read_all(MPI_File file, void *buffer, int count, MPI_Datatype type, MPI_Status *status);
int MPI_File_read_shared(MPI_File file, void *buffer, int count, MPI_Datatype type, MPI_Status *status);
int MPI_File_read_ordered(MPI_File file, void *buffer, int count, MPI_Datatype type, MPI_Status *status);
int MPI_File_write(MPI_File file, const void *buffer, int count, MPI_Datatype type, MPI_Status *status);
int MPI_File_write_all(MPI_File file, const void *buffer, int count, MPI_Datatype type, MPI_Status *status);
int MPI_File_write_shared(MPI_File file, const void *buffer, int count, MPI_Datatype type,
    MPI_Status *status);
int MPI_File_write_ordered(MPI_File file, const void *buffer, int count, MPI_Datatype type,
    MPI_Status *status);
int MPI_File_read_at(MPI_File file, MPI_Offset offset, void *buffer, int count, MPI_Datatype type,
    MPI_Status *status);
int MPI_File_read_at_all(MPI_File file, MPI_Offset offset, void *buffer, int count, MPI_Datatype type,
    MPI_Status *status);
int MPI_File_write_at(MPI_File file, MPI_Offset offset, const void *buffer, int count, MPI_Datatype type,
    MPI_Status *status);
int MPI_File_write_at_all(MPI_File file, MPI_Offset offset, const void *buffer, int count, MPI_Datatype type,
    MPI_Status *status);
int MPI_File_iread(MPI_File file, void *buffer, int count, MPI_Datatype type, MPI_Request *request);
int MPI_File_iread_all(MPI_File file, void *buffer, int count, MPI_Datatype type, MPI_Request *request);
int MPI_File_iread_shared(MPI_File file, void *buffer, int count, MPI_Datatype type, MPI_Request *request);
int MPI_File_iwrite(MPI_File file, const void *buffer, int count, MPI_Datatype type, MPI_Request *request);
int MPI_File_iwrite_all(MPI_File file, const void *buffer, int count, MPI_Datatype type,
    MPI_Request *request);
int MPI_File_iwrite_shared(MPI_File file, const void *buffer, int count, MPI_Datatype type,
    MPI_Request *request);
int MPI_File_iread_at(MPI_File file, MPI_Offset offset, void *buffer, int count, MPI_Datatype type,
    MPI_Request *request);
int MPI_File_iread_at_all(MPI_File file, MPI_Offset offset, void *buffer, int count, MPI_Datatype type,
    MPI_Request *request);
int MPI_File_iwrite_at(MPI_File file, MPI_Offset offset, const void *buffer, int count, MPI_Datatype type,
    MPI_Request *request);
int MPI_File_iwrite_at_all(MPI_File file, MPI_Offset offset, const void *buffer, int count, MPI_Datatype type,
    MPI_Request *request);
int MPI_File_read_all_begin(MPI_File file, void *buffer, int count, MPI_Datatype type);
int MPI_File_read_ordered_begin(MPI_File file, void *buffer, int count, MPI_Datatype type);
int MPI_File_write_all_begin(MPI_File file, const void *buffer, int count, MPI_Datatype type);
int MPI_File_write_ordered_begin(MPI_File file, const void *buffer, int count, MPI_Datatype type);
int MPI_File_read_at_all_begin(MPI_File file, MPI_Offset offset, void *buffer, int count,
    MPI_Datatype type);
int MPI_File_write_at_all_begin(MPI_File file, MPI_Offset offset, const void *buffer, int count,
    MPI_Datatype type);
int MPI_File_read_all_end(MPI_File file, void *buffer, MPI_Status *status);
int MPI_File_read_ordered_end(MPI_File file, void *buffer, MPI_Status *status);
int MPI_File_read_at_all_end(MPI_File file, void *buffer, MPI_Status *status);
int MPI_File_write_all_end(MPI_File file, const void *buffer, MPI_Status *status);
int MPI_File_write_ordered_end(MPI_File file, const void *buffer, MPI_Status *status);
int MPI_File_write_at_all_end(MPI_File file, const void *buffer, MPI_Status *status);
int MPI_File_create_errhandler(MPI_File_errhandler_function *function, MPI_Errhandler *handler);
int MPI_File_set_errhandler(MPI_File file, MPI_Errhandler handler);
int MPI_File_get_errhandler(MPI_File file, MPI_Errhandler *handler);
int MPI_File_call_errhandler(MPI_File file, int code);

#ifdef __cplusplus
}
#endif
