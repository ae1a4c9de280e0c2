/* The bodies of the calls that take only a few hundred nanoseconds. Fortran's bindings have them inline too, since one
 * more frame would cost a tenth of that. */
#pragma once
#include "library.h"

#define QUICK static inline __attribute__((always_inline))

QUICK int raise_any(int scope, int error, const char *call) {
    return error ? handle_error(scope, error, call) : MPI_SUCCESS;
}

QUICK int quick_Send(const void *buffer, int count, MPI_Datatype type, int dest, int tag, MPI_Comm comm) {
    const char *call = "MPI_Send";
    return raise_any(comm, ASK(host(send)(buffer, count, type, dest, tag, comm, BLOCKING, call)), call);
}

QUICK int quick_Recv(void *buffer, int count, MPI_Datatype type, int source, int tag, MPI_Comm comm,
                     MPI_Status *status) {
    const char *call = "MPI_Recv";
    MPI_Status unwanted;
    status = status ?: &unwanted;
    return raise_any(comm, ASK(host(receive)(buffer, count, type, source, tag, comm, BLOCKING, status, call)), call);
}

QUICK int quick_Allreduce(const void *sendbuf, void *recvbuf, int count, MPI_Datatype type, MPI_Op op, MPI_Comm comm) {
    const char *call = "MPI_Allreduce";
    struct collective collective = {ALL_REDUCE, comm, .op = op, .send = even(sendbuf, count, type),
                                    .receive = even(recvbuf, count, type)};
    return raise_any(comm, run_collective(&collective, NULL, call), call);
}
