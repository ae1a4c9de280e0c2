/* What the parts of the MPI library share.
 *
 * Internal functions return an error class. Only the MPI calls raise it, with RAISE, TRY_OR_RAISE or
 * REQUIRE, which go to the error handler of a communicator, a window or a file. A handler may change the
 * code, even to success, so nothing may go on because RAISE has given none. */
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
#define TRY_OR_RAISE(scope, attempt)                      \
    do {                                                  \
        int error_ = (attempt);                           \
        if (error_)                                       \
            return handle_error(scope, error_, __func__); \
    } while (0)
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
static inline bool is_in_memory(const void *address, uint64_t bytes) {
    uint64_t size = (uint64_t)__builtin_wasm_memory_size(0) << 16;
    return (uintptr_t)address <= size && bytes <= size - (uintptr_t)address;
}
static inline void retain(int *users) { __atomic_add_fetch(users, 1, __ATOMIC_RELAXED); }
static inline bool was_last(int *users) { return __atomic_sub_fetch(users, 1, __ATOMIC_ACQ_REL) == 0; }

/* What communicators, datatypes, windows and files have in common. */
struct object {
    int handle;
    MPI_Errhandler handler;
    struct attribute *attributes;
    char name[MPI_MAX_OBJECT_NAME];
};
struct object *find_type(MPI_Datatype type) INTERNAL(find_type);
extern struct table windows INTERNAL(windows);
static inline struct object *find_window(MPI_Win win) { return look_up(&windows, win); }
/* The scope of an error that has no open file. Its handler is that of MPI_FILE_NULL, which new files inherit. */
enum { NO_FILE = OPEN_FILE << 24 };
extern struct object no_file INTERNAL(no_file);
extern struct table files INTERNAL(files);
static inline struct object *find_file(MPI_File file) { return look_up(&files, file); }

/* attributes.c */
int copy_attributes(const struct object *from, struct object *into) INTERNAL(copy_attributes);
int delete_attributes(struct object *object) INTERNAL(delete_attributes);

/* errors.c */
int handle_error(int scope, int code, const char *call) INTERNAL(handle_error);
/* Writes what the program has buffered first. */
_Noreturn void abort_job(int code, const char *message) INTERNAL(abort_job);
_Noreturn void end_job(int code, const char *call, const char *reason) INTERNAL(end_job);
void retain_handler(MPI_Errhandler handler) INTERNAL(retain_handler);
void release_handler(MPI_Errhandler handler) INTERNAL(release_handler);

/* error_codes.c. `text` has room for MPI_MAX_ERROR_STRING bytes. The answer is false if there is no such code. */
bool describe_error(int code, char *text, int *length) INTERNAL(describe_error);
/* Gives the details of an error that is about to be raised. They are the text of its predefined class, until another
 * error of that class is raised. */
__attribute__((format(printf, 2, 3))) void explain_error(int class, const char *format, ...) INTERNAL(explain_error);
void note_raised(int code) INTERNAL(note_raised);
extern int last_error_code INTERNAL(last_error_code);

/* info.c */
bool is_info_or_null(MPI_Info info) INTERNAL(is_info_or_null);
/* Makes an info object of `key, value, ..., NULL`. */
int make_info(const char *const *pairs, MPI_Info *info) INTERNAL(make_info);
/* Gives each key of `info` the value that it has in `changes`, if any. */
void update_info(MPI_Info info, MPI_Info changes) INTERNAL(update_info);
int copy_info(MPI_Info info, MPI_Info *copy) INTERNAL(copy_info);
void destroy_info(MPI_Info info) INTERNAL(destroy_info);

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
/* Makes a request that any thread may finish, also after the program has freed it. An error in its status goes to the
 * handler of `scope`, at its completion. */
int pending_request(int scope, MPI_Request *request) INTERNAL(pending_request);
static inline void finish_request(MPI_Request request, MPI_Status status) { host(end_request)(request, &status); }

/* generalized.c. The host wakes whoever waits for such a request, and knows none of its callbacks. */
extern struct table generalized INTERNAL(generalized);
/* These give the errors of the callbacks. */
int query_generalized(MPI_Request request, MPI_Status *status) INTERNAL(query_generalized);
int cancel_generalized(MPI_Request request) INTERNAL(cancel_generalized);
int free_generalized(MPI_Request *request) INTERNAL(free_generalized);
/* Has `function` run once, when a call first finds the request of this collective complete. */
int at_completion(MPI_Request request, void (*function)(void *), void *argument) INTERNAL(at_completion);

/* A call that gives one status returns its error, and leaves MPI_ERROR to the program. */
static inline void give_status(MPI_Status *status, MPI_Status found) {
    if (status) {
        found.MPI_ERROR = status->MPI_ERROR;
        *status = found;
    }
}

/* point_to_point.c */
int packed_size(int count, MPI_Datatype type, int *bytes) INTERNAL(packed_size);
/* Describes any number of packed bytes. If an int cannot count them, they are one item of a datatype of their own. */
int packed_items(const void *address, MPI_Aint bytes, struct items *items) INTERNAL(packed_items);
/* Frees that datatype at the end of its block. */
#define TEMPORARY_ITEMS __attribute__((cleanup(free_packed_type)))
static inline void free_packed_type(struct items *items) {
    if (items->type != MPI_PACKED)
        host(free_type)(items->type);
}
int exchange(struct items out, int dest, int sendtag, struct items in, int source, int recvtag, MPI_Comm comm,
             MPI_Status *status, const char *call) INTERNAL(exchange);

/* buffered.c. The host knows a persistent buffered send only as a request that does nothing. */
int start_if_buffered(MPI_Request request, MPI_Comm *comm, const char *call) INTERNAL(start_if_buffered);
void forget_if_buffered(MPI_Request request) INTERNAL(forget_if_buffered);
void drain_buffer(const char *call) INTERNAL(drain_buffer);

/* datatypes.c. Keeps a derived datatype usable after the program has freed it. */
void retain_type(MPI_Datatype type) INTERNAL(retain_type);
void release_type(MPI_Datatype type) INTERNAL(release_type);
/* Lists the runs that hold `bytes` packed bytes from `first`, in items that go on for ever. `*count` is the room for
 * runs, and becomes their number. They may hold fewer bytes, and then the caller asks for the rest. */
static inline int list_runs(MPI_Datatype type, MPI_Count first, MPI_Count bytes, struct run *runs, int *count) {
    return host(list_runs)(type, first, bytes, runs, count);
}

/* signatures.c. Visits, in order, each row of consecutive elements in `count` items, until `visit` gives an error. */
typedef int row_visitor(void *context, MPI_Aint offset, MPI_Datatype basic, MPI_Aint elements);
int walk_type(MPI_Datatype type, MPI_Count count, row_visitor *visit, void *context) INTERNAL(walk_type);

/* external.c. Converts elements between packed bytes and external32. They are counted as by MPI_Get_elements, in
 * items that go on for ever. */
int convert_external(MPI_Datatype type, bool to_external, const void *from, void *into, MPI_Count first,
                     MPI_Count elements) INTERNAL(convert_external);

/* environment.c */
/* A rank may move at any moment, so its host's name would mean nothing. */
#define PROCESSOR_NAME "rove"
enum phase { UNSTARTED, RUNNING, FINALIZED, LEAVING };
extern enum phase phase INTERNAL(phase);
extern struct place own_place INTERNAL(own_place);
extern int provided_level INTERNAL(provided_level);
int start_mpi(int thread_level) INTERNAL(start_mpi);
