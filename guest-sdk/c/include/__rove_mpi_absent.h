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

/* Fortran */
int MPI_Status_c2f(const MPI_Status *status, MPI_Fint *converted);
int MPI_Status_f2c(const MPI_Fint *status, MPI_Status *converted);

#ifdef __cplusplus
}
#endif
