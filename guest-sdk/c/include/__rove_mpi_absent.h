/* Part of <mpi.h>: the calls that Rove leaves out. Nothing defines them, so that a program that
 * uses one fails to link, with its name. */
#ifdef __cplusplus
extern "C" {
#endif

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
