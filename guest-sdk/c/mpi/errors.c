/* Error handlers. */
#include "languages.h"

#include <stdio.h>

struct handler {
    int users;
    /* What it may be set on. */
    enum kind kind;
    MPI_Comm_errhandler_function *function;
};

static struct table handlers = {HANDLER, .first = 2};
struct table files = {OPEN_FILE, .first = 1};
struct object no_file = {MPI_FILE_NULL, MPI_ERRORS_RETURN};

void abort_job(int code, const char *message) {
    if (flush_fortran_units)
        flush_fortran_units();
    fflush(NULL);
    host(abort)(code, message);
}

void end_job(int code, const char *call, const char *reason) {
    char message[2 * MPI_MAX_ERROR_STRING];
    if (reason && *reason)
        snprintf(message, sizeof message, "%s failed: %s", call, reason);
    else
        snprintf(message, sizeof message, "%s failed with error code %d", call, code);
    abort_job(code > 0 && code <= MPI_ERR_LASTCODE ? code : MPI_ERR_UNKNOWN, message);
}

static _Noreturn void fail(int code, const char *call) {
    if (phase != RUNNING && (code == MPI_ERR_COMM || code == MPI_ERR_OTHER))
        end_job(code, call, phase == UNSTARTED ? "it was called before MPI_Init" : "it was called after MPI_Finalize");
    char reason[MPI_MAX_ERROR_STRING];
    describe_error(code, reason, NULL);
    end_job(code, call, reason);
}

static struct object *object_of(int scope) {
    if (scope >> 24 == OPEN_FILE)
        return find_file(scope) ?: &no_file;
    return comm_object(scope) ?: find_window(scope) ?: comm_object(MPI_COMM_WORLD);
}

/* Gives the code as the handler has left it, as MPICH and Open MPI do. */
int handle_error(int scope, int code, const char *call) {
    const struct object *object = object_of(scope);
    note_raised(code);
    if (!object || object->handler == MPI_ERRORS_ARE_FATAL)
        fail(code, call);
    const struct handler *handler = look_up(&handlers, object->handler);
    if (handler) {
        int handle = object->handle;
        handler->function(&handle, &code);
    }
    return code;
}

void retain_handler(MPI_Errhandler handle) {
    struct handler *handler = look_up(&handlers, handle);
    if (handler)
        retain(&handler->users);
}

void release_handler(MPI_Errhandler handle) {
    struct handler *handler = look_up(&handlers, handle);
    if (handler && was_last(&handler->users)) {
        set_entry(&handlers, handle, NULL);
        free(handler);
    }
}

static bool is_predefined(MPI_Errhandler handle) {
    return handle == MPI_ERRORS_ARE_FATAL || handle == MPI_ERRORS_RETURN;
}

static int create(enum kind kind, MPI_Comm_errhandler_function *function, MPI_Errhandler *handle) {
    NEED(function && handle, ARG);
    struct handler *handler = allocate(1, sizeof *handler);
    NEED(handler, NO_MEM);
    *handler = (struct handler){1, kind, function};
    return add_entry(&handlers, handler, handle);
}

static int set(enum kind kind, struct object *object, MPI_Errhandler handle) {
    const struct handler *handler = look_up(&handlers, handle);
    NEED(is_predefined(handle) || (handler && handler->kind == kind), ARG);
    retain_handler(handle);
    release_handler(__atomic_exchange_n(&object->handler, handle, __ATOMIC_ACQ_REL));
    return MPI_SUCCESS;
}

/* `other` is the scope of an error that has no such object. */
#define HANDLER_CALLS(Name, kind, find, class, other)                                                         \
    int MPI_##Name##_create_errhandler(MPI_##Name##_errhandler_function *function, MPI_Errhandler *handler) { \
        return RAISE(WORLD, create(kind, function, handler));                                                 \
    }                                                                                                         \
    int MPI_##Name##_set_errhandler(int handle, MPI_Errhandler handler) {                                     \
        REQUIRE(other, find(handle), class);                                                                  \
        return RAISE(handle ?: other, set(kind, find(handle), handler));                                      \
    }                                                                                                         \
    int MPI_##Name##_get_errhandler(int handle, MPI_Errhandler *handler) {                                    \
        REQUIRE(other, find(handle), class);                                                                  \
        REQUIRE(handle ?: other, handler, ARG);                                                               \
        retain_handler(*handler = find(handle)->handler);                                                     \
        return MPI_SUCCESS;                                                                                   \
    }                                                                                                         \
    int MPI_##Name##_call_errhandler(int handle, int code) {                                                  \
        REQUIRE(other, find(handle), class);                                                                  \
        handle_error(handle ?: other, code, __func__);                                                        \
        return MPI_SUCCESS;                                                                                   \
    }

static struct object *file_or_default(MPI_File file) { return file == MPI_FILE_NULL ? &no_file : find_file(file); }

HANDLER_CALLS(Comm, COMM, comm_object, COMM, WORLD)
HANDLER_CALLS(Win, WINDOW, find_window, WIN, WORLD)
HANDLER_CALLS(File, OPEN_FILE, file_or_default, FILE, NO_FILE)

int MPI_Errhandler_free(MPI_Errhandler *handler) {
    REQUIRE(WORLD, handler && (is_predefined(*handler) || look_up(&handlers, *handler)), ARG);
    release_handler(*handler);
    *handler = MPI_ERRHANDLER_NULL;
    return MPI_SUCCESS;
}
