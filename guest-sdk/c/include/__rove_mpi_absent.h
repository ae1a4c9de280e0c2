/* Part of <mpi.h>: dynamic processes, which Rove leaves out. Nothing defines these calls, so that a program that
 * uses one fails to link, with its name. */
#define ROVE_ABSENT(name, parameters) int MPI_##name parameters, PMPI_##name parameters
ROVE_ABSENT(Comm_spawn, (const char *, char **, int, MPI_Info, int, MPI_Comm, MPI_Comm *, int *));
ROVE_ABSENT(Comm_spawn_multiple,
            (int, char **, char ***, const int *, const MPI_Info *, int, MPI_Comm, MPI_Comm *, int *));
ROVE_ABSENT(Open_port, (MPI_Info, char *));
ROVE_ABSENT(Close_port, (const char *));
ROVE_ABSENT(Comm_accept, (const char *, MPI_Info, int, MPI_Comm, MPI_Comm *));
ROVE_ABSENT(Comm_connect, (const char *, MPI_Info, int, MPI_Comm, MPI_Comm *));
ROVE_ABSENT(Comm_disconnect, (MPI_Comm *));
ROVE_ABSENT(Comm_join, (int, MPI_Comm *));
ROVE_ABSENT(Publish_name, (const char *, MPI_Info, const char *));
ROVE_ABSENT(Unpublish_name, (const char *, MPI_Info, const char *));
ROVE_ABSENT(Lookup_name, (const char *, MPI_Info, char *));
#undef ROVE_ABSENT
