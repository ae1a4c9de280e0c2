/* The host's MPI calls. These imports never change: modules that were built with them must run on
 * every later release.
 *
 * Each answers with MPI_SUCCESS, an error class, a handle, or one of the numbers below. `call` is
 * the name of the program's call, for the report of a deadlock. */
#ifndef ROVE_MPI_HOST_H
#define ROVE_MPI_HOST_H

#include <mpi.h>
#include <stdbool.h>
#include <stdint.h>

#define HOST(name) __attribute__((import_module("rove_v1"), import_name("mpi_" #name))) __rove_host_mpi_##name
#define host(name) __rove_host_mpi_##name

enum {
    NOT_YET = -1,       /* a test has found nothing */
    CALL_BACK = -2,     /* run a user's operation, and repeat the call */
    NEEDS_SCRATCH = -3, /* repeat the collective with `scratch_size` bytes */
    DISMISSED = -4,     /* the program has ended without admitting this rank */
    FIRST_HANDLE = 1 << 24,
};

/* Without BLOCKING, a call starts a request, or tests. */
enum mode {
    NONBLOCKING = 0,
    BLOCKING = 1,
    PERSISTENT = 2,
    SYNCHRONOUS = 4,
    MATCHED = 8, /* a probe takes its message out of matching; a receive's source is such a message */
    ALL = 16,    /* await every request and complete none */
    KEEP = 32,   /* leave the completed request as it is */
    QUIET = 64,  /* a test that finds nothing keeps the core */
};

/* The rank's first world is the ranks from `first` up to, but without, `end`. */
struct place {
    uint64_t joined_at_probe;
    int rank, first, end, adapt_status;
};
int HOST(init)(struct place *place);
int HOST(finalize)(void);
_Noreturn void HOST(abort)(int code, const char *message);

/* Members are ranks of the world. The lowest bit of the context is the host's. */
int HOST(define_comm)(MPI_Comm comm, uint64_t context, const int *members, int size, const int *remote,
                      int remote_size);
int HOST(free_comm)(MPI_Comm comm);

/* `repeats` rows, `stride` bytes apart, each of `length` items. */
struct block {
    MPI_Datatype type;
    MPI_Aint displacement;
    int length, repeats;
    MPI_Aint stride;
};
enum bounds { NATURAL, PADDED, RESIZED };
struct measures {
    MPI_Count size, lb, extent, true_lb, true_extent, elements, is_committed;
};
int HOST(define_type)(const struct block *blocks, int count, enum bounds bounds, MPI_Aint lb, MPI_Aint extent);
int HOST(commit_type)(MPI_Datatype type);
int HOST(free_type)(MPI_Datatype type);
/* `elements` are those in a message of `bytes`. */
int HOST(measure_type)(MPI_Datatype type, unsigned bytes, struct measures *measures);

int HOST(send)(const void *buffer, int count, MPI_Datatype type, int dest, int tag, MPI_Comm comm, int mode,
               const char *call);
int HOST(receive)(void *buffer, int count, MPI_Datatype type, int source, int tag, MPI_Comm comm, int mode,
                  MPI_Status *status, const char *call);
int HOST(probe)(int source, int tag, MPI_Comm comm, int mode, MPI_Status *status, const char *call);

/* Of the first request that is done. `index` is MPI_UNDEFINED if none is active. */
struct completion {
    MPI_Status status;
    int index;
    MPI_Comm comm;
    void *scratch;
};
int HOST(await)(MPI_Request *requests, int count, int mode, struct completion *completion, const char *call);
int HOST(start)(MPI_Request request);
int HOST(cancel)(MPI_Request request);
int HOST(free_request)(MPI_Request request);

enum collective_kind {
    BARRIER,
    BROADCAST,
    GATHER,
    SCATTER,
    ALL_GATHER,
    ALL_TO_ALL,
    NEIGHBOUR_GATHER,
    NEIGHBOUR_EXCHANGE,
    REDUCE,
    ALL_REDUCE,
    REDUCE_SCATTER,
    SCAN,
    EXCLUSIVE_SCAN,
    LOCAL_REDUCE,
    LOCAL_COPY,
};
/* How a buffer is divided among the peers: evenly, as in the v forms, or as in the w forms. */
struct side {
    enum { EVEN, VARIED, TYPED } layout;
    const void *address;
    union {
        int count;
        const int *counts;
    };
    union {
        MPI_Datatype type;
        const MPI_Datatype *types;
    };
    const void *displacements;
};
struct collective {
    enum collective_kind kind;
    MPI_Comm comm;
    int root;
    MPI_Op op;
    MPI_User_function *function;
    void *scratch;
    size_t scratch_size;
    struct side send, receive;
    const int *sources;
    int source_count;
    const int *destinations;
    int destination_count, is_cartesian;
};
int HOST(collective)(struct collective *collective, int mode, const char *call);

struct callback {
    MPI_User_function *function;
    void *in, *inout;
    int count;
    MPI_Datatype type;
};
int HOST(describe_callback)(struct callback *callback);
int HOST(end_callback)(void);

/* A window is named by a communicator of its own. `subject` is an address or a rank. */
enum window_action { CREATE, FREE, ATTACH, DETACH, LOCK_SHARED, LOCK_EXCLUSIVE, UNLOCK, FLUSH, SYNC };
int HOST(window)(enum window_action action, MPI_Comm comm, uintptr_t subject, size_t size, const char *call);

/* Its origin is two items: the new value, and the expected one. */
enum { COMPARE_AND_SWAP = 0x040000ff };
enum { FETCHES = 1, IS_ATOMIC = 2, HAS_REQUEST = 4 };
struct items {
    const void *address;
    int count;
    MPI_Datatype type;
};
/* A put replaces, and a get fetches with MPI_NO_OP. */
struct access {
    MPI_Comm comm;
    int target;
    MPI_Op op;
    int flags;
    uintptr_t window_base;
    size_t window_size;
    struct items origin, result, place;
};
int HOST(access)(const struct access *access, const char *call);

struct change {
    uint64_t at_probe;
    int from, to;
};
int HOST(adapt_probe)(int pending_and_status[2]);
int HOST(adapt_begin)(struct change *change, const char *call);
/* A rank that leaves ends in it. */
int HOST(adapt_commit)(const char *call);

#endif
