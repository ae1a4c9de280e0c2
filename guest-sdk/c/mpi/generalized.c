/* Generalized requests, whose work is the program's own, and other requests whose completion runs a function. */
#include "library.h"

struct callbacks {
    MPI_Grequest_query_function *query;
    MPI_Grequest_free_function *release;
    MPI_Grequest_cancel_function *cancel;
    void *extra;
    /* A collective has only this one, until it has run. */
    void (*at_completion)(void *extra);
    /* It ends when both are set. The library's lock guards them, since another thread may complete it. */
    bool is_complete, is_freed;
};

struct table generalized = {REQUEST};

static int adopt(MPI_Request request, struct callbacks model) {
    struct callbacks *callbacks = malloc(sizeof *callbacks);
    if (!callbacks || set_entry(&generalized, request, callbacks)) {
        free(callbacks);
        return MPI_ERR_NO_MEM;
    }
    *callbacks = model;
    return host(keep_request)(request);
}

/* The entry goes first, since the host may then give the handle to another thread. */
static int destroy(MPI_Request request) {
    TEMPORARY struct callbacks *callbacks = look_up(&generalized, request);
    set_entry(&generalized, request, NULL);
    host(free_request)(request);
    return callbacks->release ? callbacks->release(callbacks->extra) : MPI_SUCCESS;
}

int at_completion(MPI_Request request, void (*function)(void *), void *argument) {
    return adopt(request, (struct callbacks){.extra = argument, function, .is_complete = true});
}

int query_generalized(MPI_Request request, MPI_Status *status) {
    struct callbacks *callbacks = look_up(&generalized, request);
    void (*once)(void *) = __atomic_exchange_n(&callbacks->at_completion, NULL, __ATOMIC_ACQ_REL);
    if (once)
        once(callbacks->extra);
    return callbacks->query ? callbacks->query(callbacks->extra, status) : MPI_SUCCESS;
}

int cancel_generalized(MPI_Request request) {
    lock_library();
    struct callbacks callbacks = *(struct callbacks *)look_up(&generalized, request);
    unlock_library();
    NEED(!callbacks.at_completion, REQUEST);
    return callbacks.cancel ? callbacks.cancel(callbacks.extra, callbacks.is_complete) : MPI_SUCCESS;
}

int free_generalized(MPI_Request *handle) {
    MPI_Request request = *handle;
    struct callbacks *callbacks = look_up(&generalized, request);
    NEED(!callbacks->at_completion, REQUEST);
    *handle = MPI_REQUEST_NULL;
    lock_library();
    callbacks->is_freed = true;
    bool is_over = callbacks->is_complete;
    unlock_library();
    return is_over ? destroy(request) : MPI_SUCCESS;
}

static const MPI_Status empty_status = {MPI_ANY_SOURCE, MPI_ANY_TAG};

int MPI_Grequest_start(MPI_Grequest_query_function *query, MPI_Grequest_free_function *release,
                       MPI_Grequest_cancel_function *cancel, void *extra, MPI_Request *request) {
    TRY_OR_RAISE(WORLD, pending_request(WORLD, request));
    int error = adopt(*request, (struct callbacks){query, release, cancel, extra});
    if (error) {
        finish_request(*request, empty_status);
        host(free_request)(*request);
        *request = MPI_REQUEST_NULL;
    }
    return RAISE(WORLD, error);
}

static int complete(MPI_Request request) {
    struct callbacks *callbacks = look_up(&generalized, request);
    NEED(callbacks, REQUEST);
    /* A thread that the host wakes must take the lock before it can destroy the request. */
    lock_library();
    int error = host(end_request)(request, &empty_status);
    callbacks->is_complete = true;
    bool is_over = callbacks->is_freed;
    unlock_library();
    return error ?: is_over ? destroy(request) : MPI_SUCCESS;
}

int MPI_Grequest_complete(MPI_Request request) { return RAISE(WORLD, complete(request)); }
