/* Starting and ending, and questions about the library. */
#include "library.h"

#include <pthread.h>
#include <time.h>

enum { WORLD_SEED = 1, SELF_SEED };

enum phase phase;
struct place own_place;
int provided_level;
struct table comms = {COMM, .first = 2}, windows = {WINDOW};

static pthread_t main_thread;

static int predefine(MPI_Comm handle, uint64_t context, int first, int end, const char *name) {
    TEMPORARY_GROUP struct group *group = group_of_range(first, end);
    TRY(make_comm(NULL, context, group, NULL, &handle));
    strcpy(find_comm(handle)->object.name, name);
    return MPI_SUCCESS;
}

int start_mpi(int thread_level) {
    NEED(phase == UNSTARTED, OTHER);
    TRY(host(init)(&own_place));
    uint64_t world = mix(WORLD_SEED, own_place.joined_at_probe);
    TRY(predefine(MPI_COMM_WORLD, world, own_place.first, own_place.end, "MPI_COMM_WORLD"));
    TRY(predefine(MPI_COMM_SELF, mix(SELF_SEED, 0), own_place.rank, own_place.rank + 1, "MPI_COMM_SELF"));
    provided_level = thread_level;
    main_thread = pthread_self();
    phase = RUNNING;
    return MPI_SUCCESS;
}

int MPI_Init(int *argc, char ***argv) { return RAISE(WORLD, start_mpi(MPI_THREAD_SINGLE)); }

int MPI_Init_thread(int *argc, char ***argv, int required, int *provided) {
    REQUIRE(WORLD, provided && required >= MPI_THREAD_SINGLE && required <= MPI_THREAD_MULTIPLE, ARG);
    *provided = required;
    return RAISE(WORLD, start_mpi(required));
}

static int finalize(const char *call) {
    NEED(phase == RUNNING, OTHER);
    TRY(delete_attributes(&find_comm(MPI_COMM_SELF)->object));
    TRY(delete_attributes(&find_comm(MPI_COMM_WORLD)->object));
    drain_buffer(call);
    /* A rank must not end while another may still need its memory. */
    TRY(barrier(MPI_COMM_WORLD, call));
    TRY(host(finalize)());
    phase = FINALIZED;
    destroy_comm(MPI_COMM_SELF);
    destroy_comm(MPI_COMM_WORLD);
    return MPI_SUCCESS;
}

/* The exit handlers of a rank that leaves the world may well call it. */
int MPI_Finalize(void) { return phase == LEAVING ? MPI_SUCCESS : RAISE(WORLD, finalize(__func__)); }

int MPI_Abort(MPI_Comm comm, int code) { abort_job(code, NULL); }

int MPI_Initialized(int *flag) { ANSWER(WORLD, flag, phase != UNSTARTED); }
int MPI_Finalized(int *flag) { ANSWER(WORLD, flag, phase > RUNNING); }
int MPI_Query_thread(int *provided) { ANSWER(WORLD, provided, provided_level); }
int MPI_Is_thread_main(int *flag) { ANSWER(WORLD, flag, pthread_equal(pthread_self(), main_thread)); }
int MPI_Comm_get_parent(MPI_Comm *parent) { ANSWER(WORLD, parent, MPI_COMM_NULL); }
int MPI_Get_address(const void *location, MPI_Aint *address) { ANSWER(WORLD, address, (MPI_Aint)location); }

MPI_Aint MPI_Aint_add(MPI_Aint base, MPI_Aint disp) { return (uintptr_t)base + disp; }
MPI_Aint MPI_Aint_diff(MPI_Aint left, MPI_Aint right) { return (uintptr_t)left - right; }

int MPI_Get_version(int *version, int *subversion) {
    REQUIRE(WORLD, version, ARG);
    *version = MPI_VERSION;
    ANSWER(WORLD, subversion, MPI_SUBVERSION);
}

int MPI_Get_library_version(char *text, int *length) {
    REQUIRE(WORLD, text && length, ARG);
    copy_text(text, "Rove MPI 3.1", MPI_MAX_LIBRARY_VERSION_STRING, length);
    return MPI_SUCCESS;
}

int MPI_Get_processor_name(char *text, int *length) {
    REQUIRE(WORLD, text && length, ARG);
    copy_text(text, PROCESSOR_NAME, MPI_MAX_PROCESSOR_NAME, length);
    return MPI_SUCCESS;
}

static double seconds(struct timespec time) { return time.tv_sec + time.tv_nsec * 1e-9; }

double MPI_Wtime(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return seconds(now);
}

double MPI_Wtick(void) {
    struct timespec resolution;
    clock_getres(CLOCK_MONOTONIC, &resolution);
    return seconds(resolution);
}

int MPI_Alloc_mem(MPI_Aint size, MPI_Info info, void *base) {
    REQUIRE(WORLD, size >= 0 && base, ARG);
    REQUIRE(WORLD, is_info_or_null(info), INFO);
    *(void **)base = malloc(size ?: 1);
    REQUIRE(WORLD, *(void **)base, NO_MEM);
    return MPI_SUCCESS;
}

int MPI_Free_mem(void *base) {
    free(base);
    return MPI_SUCCESS;
}

/* The standard has the library itself ignore it: it is for a profiler to replace. */
int MPI_Pcontrol(int level, ...) { return MPI_SUCCESS; }
