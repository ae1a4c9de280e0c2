/* What the parts of the MPI library share.
 *
 * Internal functions return an error class. Only the MPI calls raise it, with RAISE or REQUIRE,
 * which go to the error handler of a communicator or a window. */
#pragma once

#include <mpi.h>

#include <__rove_abi_mpi.h>
#include <limits.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#define host(name) __rove_host_mpi_##name

/* Keeps a short name out of the program's way. */
#define INTERNAL(name) __asm__("__rove_mpi_" #name)

#define NEED(condition, class)      \
    do {                            \
        if (!(condition))           \
            return MPI_ERR_##class; \
    } while (0)
#define TRY(attempt)            \
    do {                        \
        int error_ = (attempt); \
        if (error_)             \
            return error_;      \
    } while (0)
#define RAISE(scope, attempt)                                         \
    __extension__({                                                   \
        int error_ = (attempt);                                       \
        error_ ? handle_error(scope, error_, __func__) : MPI_SUCCESS; \
    })
#define REQUIRE(scope, condition, class)                           \
    do {                                                           \
        if (!(condition))                                          \
            return handle_error(scope, MPI_ERR_##class, __func__); \
    } while (0)
/* Ends a call that has one result. */
#define ANSWER(scope, pointer, value) \
    REQUIRE(scope, pointer, ARG);     \
    *pointer = (value);               \
    return MPI_SUCCESS
/* For calls that have no communicator or window. */
#define WORLD MPI_COMM_WORLD

/* Repeats a host call that waits, running each user's operation that it hands out. */
#define ASK(call)                               \
    __extension__({                             \
        int answer_;                            \
        while ((answer_ = (call)) == CALL_BACK) \
            run_callback();                     \
        answer_;                                \
    })

/* Frees a local pointer at the end of its block. */
#define TEMPORARY __attribute__((cleanup(free_pointee)))
static inline void free_pointee(void *pointer) { free(*(void **)pointer); }

/* Stores an answer that is a handle, and returns any other. */
static inline int keep(int answer, int *handle) {
    if (answer < FIRST_HANDLE)
        return answer;
    *handle = answer;
    return MPI_SUCCESS;
}

/* table.c. Looking a handle up takes no lock. */
enum { PAGE_ENTRIES = 1024, PAGES = 1025 };
struct table {
    enum kind kind;
    /* Lower indices are those of predefined handles. */
    int first;
    int lowest_vacancy;
    void **pages[PAGES];
};
static inline int index_of(int handle) { return handle & (FIRST_HANDLE - 1); }
static inline void *look_up(const struct table *table, int handle) {
    int index = index_of(handle);
    if (handle >> 24 != table->kind || index >= PAGES * PAGE_ENTRIES)
        return NULL;
    void **page = table->pages[index / PAGE_ENTRIES];
    return page ? page[index % PAGE_ENTRIES] : NULL;
}
/* A null entry frees the handle. */
int set_entry(struct table *table, int handle, void *entry) INTERNAL(set_entry);
int add_entry(struct table *table, void *entry, int *handle) INTERNAL(add_entry);
/* Guards the library's lists. It is never held across a callback or a wait. */
void lock_library(void) INTERNAL(lock);
void unlock_library(void) INTERNAL(unlock);
/* Zeroed, and not null for no items. */
void *allocate(int64_t count, size_t size) INTERNAL(allocate);
void copy_text(char *into, const char *text, size_t size, int *length) INTERNAL(copy_text);
static inline void retain(int *users) { __atomic_add_fetch(users, 1, __ATOMIC_RELAXED); }
static inline bool was_last(int *users) { return __atomic_sub_fetch(users, 1, __ATOMIC_ACQ_REL) == 0; }

/* What communicators, datatypes and windows have in common. */
struct object {
    int handle;
    MPI_Errhandler handler;
    struct attribute *attributes;
    char name[MPI_MAX_OBJECT_NAME];
};
struct object *find_type(MPI_Datatype type) INTERNAL(find_type);
extern struct table windows INTERNAL(windows);
static inline struct object *find_window(MPI_Win win) { return look_up(&windows, win); }

/* attributes.c */
int copy_attributes(const struct object *from, struct object *into) INTERNAL(copy_attributes);
int delete_attributes(struct object *object) INTERNAL(delete_attributes);

/* errors.c */
int handle_error(int scope, int code, const char *call) INTERNAL(handle_error);
_Noreturn void end_job(int code, const char *call, const char *reason) INTERNAL(end_job);
void retain_handler(MPI_Errhandler handler) INTERNAL(retain_handler);
void release_handler(MPI_Errhandler handler) INTERNAL(release_handler);

/* error_codes.c. The text is null if there is no such code. */
const char *error_text(int code) INTERNAL(error_text);
extern int last_error_code INTERNAL(last_error_code);

/* info.c */
bool is_info_or_null(MPI_Info info) INTERNAL(is_info_or_null);

/* groups.c. A group never changes, and is shared. */
struct group {
    int users, size;
    /* In the world. */
    int ranks[];
};
struct group *new_group(int size) INTERNAL(new_group);
struct group *group_of_range(int first, int end) INTERNAL(group_of_range);
struct group *find_group(MPI_Group group) INTERNAL(find_group);
void release_group(struct group *group) INTERNAL(release_group);
/* Gives the group one more user: a new handle. */
int name_group(struct group *group, MPI_Group *handle) INTERNAL(name_group);
int rank_in(const struct group *group, int world_rank) INTERNAL(rank_in);
int compare_groups(const struct group *left, const struct group *right) INTERNAL(compare_groups);
/* Releases a local group at the end of its block. */
#define TEMPORARY_GROUP __attribute__((cleanup(release_pointee)))
static inline void release_pointee(struct group **group) { release_group(*group); }

/* communicators.c */
struct topology {
    int kind, size_in_bytes, is_weighted;
    /* The lengths of the four arrays in `values`: sources, destinations, and two by its kind. */
    int lengths[4];
    int values[];
};
struct comm {
    struct object object;
    uint64_t context;
    /* How many contexts have been derived from its own. */
    uint64_t derivations;
    int rank;
    /* `remote` is null unless it is an intercommunicator. */
    struct group *local, *remote;
    struct topology *topology;
};
extern struct table comms INTERNAL(comms);
static inline struct comm *find_comm(MPI_Comm comm) { return look_up(&comms, comm); }
static inline struct object *comm_object(MPI_Comm comm) { return look_up(&comms, comm); }
/* Declares `self`, or raises the error. */
#define WITH_COMM(handle)                  \
    struct comm *self = find_comm(handle); \
    REQUIRE(WORLD, self, COMM)
uint64_t mix(uint64_t context, uint64_t value) INTERNAL(mix);
/* Every member derives the same contexts, since all make their collective calls in one order. */
static inline uint64_t derive_context(struct comm *parent) { return mix(parent->context, ++parent->derivations); }
/* Makes `*handle`, or any free handle if that is null. It has the error handler of `parent`, if any. */
int make_comm(const struct comm *parent, uint64_t context, struct group *local, struct group *remote,
              MPI_Comm *handle) INTERNAL(make_comm);
int regroup_comm(struct comm *comm, uint64_t context, struct group *local) INTERNAL(regroup_comm);
void destroy_comm(MPI_Comm comm) INTERNAL(destroy_comm);
/* Destroys a local communicator at the end of its block. */
#define TEMPORARY_COMM __attribute__((cleanup(destroy_pointee)))
static inline void destroy_pointee(MPI_Comm *comm) { destroy_comm(*comm); }

/* constructors.c */
int split_comm(struct comm *parent, int color, int key, MPI_Comm *result, const char *call) INTERNAL(split_comm);

/* collectives.c. `request` is null for a call that blocks. */
static inline struct side even(const void *address, int count, MPI_Datatype type) {
    return (struct side){EVEN, address, {count}, {type}, NULL};
}
int run_collective(struct collective *collective, MPI_Request *request, const char *call) INTERNAL(run_collective);
int barrier(MPI_Comm comm, const char *call) INTERNAL(barrier);
int broadcast(MPI_Comm comm, int root, void *data, int bytes, const char *call) INTERNAL(broadcast);
int all_gather(MPI_Comm comm, const void *own, int bytes, void *all, const char *call) INTERNAL(all_gather);
int copy_locally(struct side from, struct side into, const char *call) INTERNAL(copy_locally);

/* operations.c */
void run_callback(void) INTERNAL(run_callback);
/* Null unless it is a user's. */
MPI_User_function *function_of(MPI_Op op) INTERNAL(function_of);

/* requests.c. Waits for all, and returns the first error. */
int await_each(MPI_Request *requests, int count, const char *call) INTERNAL(await_each);

/* A call that gives one status returns its error, and leaves MPI_ERROR to the program. */
static inline void give_status(MPI_Status *status, MPI_Status found) {
    if (status) {
        found.MPI_ERROR = status->MPI_ERROR;
        *status = found;
    }
}

/* point_to_point.c */
int packed_size(int count, MPI_Datatype type, int *bytes) INTERNAL(packed_size);
int exchange(struct items out, int dest, int sendtag, struct items in, int source, int recvtag, MPI_Comm comm,
             MPI_Status *status, const char *call) INTERNAL(exchange);

/* buffered.c. The host knows a persistent buffered send only as a request that does nothing. */
int start_if_buffered(MPI_Request request, MPI_Comm *comm, const char *call) INTERNAL(start_if_buffered);
void forget_if_buffered(MPI_Request request) INTERNAL(forget_if_buffered);
void drain_buffer(const char *call) INTERNAL(drain_buffer);

/* datatypes.c. Keeps a derived datatype usable after the program has freed it. */
void retain_type(MPI_Datatype type) INTERNAL(retain_type);
void release_type(MPI_Datatype type) INTERNAL(release_type);

/* environment.c */
enum phase { UNSTARTED, RUNNING, FINALIZED, LEAVING };
extern enum phase phase INTERNAL(phase);
extern struct place own_place INTERNAL(own_place);
int start_mpi(int thread_level) INTERNAL(start_mpi);
