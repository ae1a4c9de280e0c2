/* Part of <mpi.h>: the calls that Rove leaves out. Nothing defines them, so that a program that
 * uses one fails to link, with its name. */
#ifdef __cplusplus
extern "C" {
#endif

/* MPI-IO */
#define MPI_MODE_RDONLY 32
#define MPI_MODE_RDWR 64
#define MPI_MODE_WRONLY 128
#define MPI_MODE_CREATE 256
#define MPI_MODE_EXCL 512
#define MPI_MODE_DELETE_ON_CLOSE 1024
#define MPI_MODE_UNIQUE_OPEN 2048
#define MPI_MODE_SEQUENTIAL 4096
#define MPI_MODE_APPEND 8192
#define MPI_SEEK_SET 0
#define MPI_SEEK_CUR 1
#define MPI_SEEK_END 2
#define MPI_DISPLACEMENT_CURRENT (-1)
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
int MPI_File_get_view(MPI_File file, MPI_Offset *offset, MPI_Datatype *etype, MPI_Datatype *filetype, char *datarep);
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
int MPI_File_write_shared(MPI_File file, const void *buffer, int count, MPI_Datatype type, MPI_Status *status);
int MPI_File_write_ordered(MPI_File file, const void *buffer, int count, MPI_Datatype type, MPI_Status *status);
int MPI_File_read_at(MPI_File file, MPI_Offset offset, void *buffer, int count, MPI_Datatype type, MPI_Status *status);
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
int MPI_File_iwrite_all(MPI_File file, const void *buffer, int count, MPI_Datatype type, MPI_Request *request);
int MPI_File_iwrite_shared(MPI_File file, const void *buffer, int count, MPI_Datatype type, MPI_Request *request);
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
int MPI_File_read_at_all_begin(MPI_File file, MPI_Offset offset, void *buffer, int count, MPI_Datatype type);
int MPI_File_write_at_all_begin(MPI_File file, MPI_Offset offset, const void *buffer, int count, MPI_Datatype type);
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

/* Dynamic processes */
int MPI_Comm_spawn(const char *command, char **argv, int most, MPI_Info info, int root, MPI_Comm comm,
    MPI_Comm *newcomm, int *codes);
int MPI_Comm_spawn_multiple(int count, char **commands, char ***argvs, const int *most, const MPI_Info *infos, int root,
    MPI_Comm comm, MPI_Comm *newcomm, int *codes);
int MPI_Open_port(MPI_Info info, char *port);
int MPI_Close_port(const char *port);
int MPI_Comm_accept(const char *port, MPI_Info info, int root, MPI_Comm comm, MPI_Comm *newcomm);
int MPI_Comm_connect(const char *port, MPI_Info info, int root, MPI_Comm comm, MPI_Comm *newcomm);
int MPI_Comm_disconnect(MPI_Comm *comm);
int MPI_Comm_join(int descriptor, MPI_Comm *newcomm);
int MPI_Publish_name(const char *service, MPI_Info info, const char *port);
int MPI_Unpublish_name(const char *service, MPI_Info info, const char *port);
int MPI_Lookup_name(const char *service, MPI_Info info, char *port);

/* Shared windows */
int MPI_Win_allocate_shared(MPI_Aint size, int disp_unit, MPI_Info info, MPI_Comm comm, void *base, MPI_Win *win);
int MPI_Win_shared_query(MPI_Win win, int rank, MPI_Aint *size, int *disp_unit, void *base);

/* Generalized requests */
typedef int MPI_Grequest_query_function(void *extra, MPI_Status *status);
typedef int MPI_Grequest_free_function(void *extra);
typedef int MPI_Grequest_cancel_function(void *extra, int complete);
int MPI_Grequest_start(MPI_Grequest_query_function *query, MPI_Grequest_free_function *release,
    MPI_Grequest_cancel_function *cancel, void *extra, MPI_Request *request);
int MPI_Grequest_complete(MPI_Request request);

/* The external32 representation */
int MPI_Pack_external(const char *datarep, const void *in, int count, MPI_Datatype type, void *out, MPI_Aint size,
    MPI_Aint *position);
int MPI_Unpack_external(const char *datarep, const void *in, MPI_Aint size, MPI_Aint *position, void *out, int count,
    MPI_Datatype type);
int MPI_Pack_external_size(const char *datarep, int count, MPI_Datatype type, MPI_Aint *size);

/* Fortran */
int MPI_Type_create_f90_integer(int range, MPI_Datatype *newtype);
int MPI_Type_create_f90_real(int precision, int range, MPI_Datatype *newtype);
int MPI_Type_create_f90_complex(int precision, int range, MPI_Datatype *newtype);
int MPI_Status_c2f(const MPI_Status *status, MPI_Fint *converted);
int MPI_Status_f2c(const MPI_Fint *status, MPI_Status *converted);

#ifdef __cplusplus
}
#endif
