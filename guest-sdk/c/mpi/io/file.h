/* An open file, for the calls of MPI-IO. All of its state is in the guest's memory and in its descriptor, so a
 * checkpoint needs to know nothing of it.
 *
 * A position counts the bytes that a view shows, and an offset counts those of the file. */
#pragma once

#include "../datatype.h"

#include <pthread.h>

/* representations.c */
struct representation {
    struct representation *next;
    char name[MPI_MAX_DATAREP_STRING];
    enum { NATIVE, EXTERNAL, REGISTERED } kind;
    MPI_Datarep_conversion_function *read, *write;
    MPI_Datarep_extent_function *extent;
    void *state;
};
const struct representation *find_representation(const char *name) INTERNAL(find_representation);
/* The bytes that one item has in the file. */
int stored_size(const struct representation *form, MPI_Datatype type, MPI_Count *size) INTERNAL(stored_size);
/* The datatype with the sizes and extents that it has in the file. The caller releases it. */
int stored_type(const struct representation *form, MPI_Datatype type, MPI_Datatype *stored) INTERNAL(stored_type);

/* views.c */
struct view {
    const struct representation *form;
    MPI_Offset displacement;
    /* The first two are the program's. `tile` is the filetype as it is stored, and `measures` are its own. */
    MPI_Datatype etype, filetype, tile;
    struct measures measures;
    /* As it is stored. */
    MPI_Count etype_size;
};
int make_view(struct view *view, MPI_Offset displacement, MPI_Datatype etype, MPI_Datatype filetype,
              const char *representation) INTERNAL(make_view);
void release_view(struct view *view) INTERNAL(release_view);
/* Fails unless that many bytes from that position all have offsets that a file can have. */
int check_range(const struct view *view, MPI_Offset position, MPI_Count bytes) INTERNAL(check_range);
int offset_at(const struct view *view, MPI_Offset position, MPI_Offset *offset) INTERNAL(offset_at);

/* What the leader knows of a member's part in a collective transfer. */
struct share {
    /* The offset of its next byte, or NO_MORE, and the one after its last byte. */
    MPI_Offset next, end;
    MPI_Count bytes;
    /* The average of its first runs. */
    MPI_Count run_length;
    /* It is one small batch of a write, which the member sends without waiting to hear the plan. */
    bool goes_ahead;
};

struct file {
    struct object object;
    /* Its own, which carries its messages and names its window to the host. */
    MPI_Comm comm;
    int rank, size;
    /* The member with the lowest rank in the world. That is the last to leave an elastic world, and rank 0 is on
     * the host that has the files. It aggregates accesses, and has the shared pointer and the lock. */
    int leader;
    /* The leader has two for each member, so that no collective transfer can fail before the members have met. */
    struct share *shares;
    int descriptor, mode;
    /* `doomed` is the absolute name, if this rank is to delete the file when it is closed. */
    char *name, *doomed;
    struct view view;
    /* Both are positions. Only the leader's shared pointer counts, and all members know its address. */
    MPI_Offset own_pointer, shared_pointer;
    uintptr_t shared_address;
    /* Whether any member's view has runs so short that aggregating reads pays. */
    bool has_fine_view;
    bool is_atomic;
    /* Lets one of this rank's threads at a time ask for the lock of atomic mode. */
    pthread_mutex_t turn;

    /* The split collective that has begun, if any, and its result. */
    int split;
    MPI_Status split_status;

    /* The non-blocking collectives that are not complete, in the order in which they were started. */
    struct job *first_job, *last_job;
    pthread_mutex_t job_guard;
    pthread_cond_t jobs_done;
};

/* Declares `file`, or raises the error. */
#define WITH_FILE(handle)                        \
    struct file *file = look_up(&files, handle); \
    REQUIRE(NO_FILE, file, FILE)

static inline bool leads(const struct file *file) { return file->rank == file->leader; }

/* failures.c. Each explains the error for MPI_Error_string, and returns its class. */
int refuse(int class, const char *verb, const char *name, const char *cause) INTERNAL(refuse_file);
int fail_with(int number, const char *verb, const char *name) INTERNAL(fail_with);
/* Fails unless the file's mode allows the access. */
int check_mode(const struct file *file, bool writes) INTERNAL(check_mode);
int check_random_access(const struct file *file) INTERNAL(check_random_access);

/* members.c */
/* Every blocking collective begins with this, so that all members carry collectives out in one order. */
void await_jobs(struct file *file) INTERNAL(await_jobs);
/* Waits for all members. Returns this one's error, or else another's, or MPI_ERR_NOT_SAME if `arguments` differ. */
int agree(const struct file *file, int error, uint64_t arguments, const char *call) INTERNAL(agree);
/* Waits for the members that the world still has. The leader then calls `last_act`, and all return its error. */
int part(const struct file *file, int last_act(const struct file *), const char *call) INTERNAL(part);
/* `request` is null for a call that blocks. */
int send_bytes(const struct file *file, int to, const void *data, int bytes, MPI_Request *request, const char *call)
    INTERNAL(send_bytes);
int receive_bytes(const struct file *file, int from, void *data, int room, MPI_Request *request, const char *call)
    INTERNAL(receive_bytes);

/* sharing.c */
int start_sharing(struct file *file, const char *call) INTERNAL(start_sharing);
void stop_sharing(const struct file *file, const char *call) INTERNAL(stop_sharing);
/* Advances the shared pointer, and gives the position that it had. */
int advance_shared(const struct file *file, MPI_Count bytes, MPI_Offset *position, const char *call)
    INTERNAL(advance_shared);
/* These do nothing unless the file is in atomic mode. */
int lock_file(struct file *file, bool writes, const char *call) INTERNAL(lock_file);
int unlock_file(struct file *file, const char *call) INTERNAL(unlock_file);

/* files.c */
int size_of_file(const struct file *file, MPI_Offset *size) INTERNAL(size_of_file);

/* hints.c. The mode bits that a new file is to have. */
int permissions_from(MPI_Info info) INTERNAL(permissions_from);
