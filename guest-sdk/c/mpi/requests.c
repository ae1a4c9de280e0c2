/* The calls that start, wait for, test, cancel and free requests, and those on statuses. */
#include "library.h"

/* Completes the first request that is done. Returns NOT_YET, or an error in the call itself. */
static int complete(MPI_Request *requests, int count, int mode, struct completion *done, const char *call) {
    TRY(ASK(host(await)(requests, count, mode, done, call)));
    if (done->scratch)
        free(done->scratch);
    /* The host leaves the handle of a generalized request to be freed here. */
    if (done->index != MPI_UNDEFINED && look_up(&generalized, requests[done->index])) {
        int own_error = done->status.MPI_ERROR, error = query_generalized(requests[done->index], &done->status);
        if (!(mode & KEEP))
            error = free_generalized(&requests[done->index]) ?: error;
        done->status.MPI_ERROR = own_error ?: error;
    }
    return MPI_SUCCESS;
}

int pending_request(int scope, MPI_Request *request) {
    NEED(request, REQUEST);
    return keep(host(begin_request)(scope), request);
}

int await_each(MPI_Request *requests, int count, const char *call) {
    int error = MPI_SUCCESS;
    for (int index = 0; index < count; index++) {
        struct completion done;
        int outcome = complete(&requests[index], 1, BLOCKING, &done, call) ?: done.status.MPI_ERROR;
        error = error ?: outcome;
    }
    return error;
}

static int complete_any(MPI_Request *requests, int count, int mode, int *index, int *flag, MPI_Status *status,
                        const char *call) {
    struct completion done;
    int answer = index && flag ? complete(requests, count, mode, &done, call) : MPI_ERR_ARG;
    if (answer > 0)
        return handle_error(WORLD, answer, call);
    *flag = answer != NOT_YET;
    *index = *flag ? done.index : MPI_UNDEFINED;
    if (!*flag)
        return MPI_SUCCESS;
    /* The empty status, which no active request is behind, has MPI_SUCCESS. */
    if (status && done.index == MPI_UNDEFINED)
        *status = done.status;
    else
        give_status(status, done.status);
    return done.status.MPI_ERROR ? handle_error(done.comm, done.status.MPI_ERROR, call) : MPI_SUCCESS;
}

#define UNWANTED &(int){0}

int MPI_Wait(MPI_Request *request, MPI_Status *status) {
    return complete_any(request, 1, BLOCKING, UNWANTED, UNWANTED, status, __func__);
}

int MPI_Test(MPI_Request *request, int *flag, MPI_Status *status) {
    return complete_any(request, 1, NONBLOCKING, UNWANTED, flag, status, __func__);
}

int MPI_Request_get_status(MPI_Request request, int *flag, MPI_Status *status) {
    return complete_any(&request, 1, KEEP, UNWANTED, flag, status, __func__);
}

int MPI_Waitany(int count, MPI_Request *requests, int *index, MPI_Status *status) {
    return complete_any(requests, count, BLOCKING, index, UNWANTED, status, __func__);
}

int MPI_Testany(int count, MPI_Request *requests, int *index, int *flag, MPI_Status *status) {
    return complete_any(requests, count, NONBLOCKING, index, flag, status, __func__);
}

/* Notes one of several completions. The handler is told of the first failure's own cause. */
static void report(const struct completion *done, MPI_Status *status, int *outcome, const char *call) {
    if (status)
        *status = done->status;
    if (done->status.MPI_ERROR && !*outcome) {
        handle_error(done->comm, done->status.MPI_ERROR, call);
        *outcome = MPI_ERR_IN_STATUS;
    }
}

static int complete_all(MPI_Request *requests, int count, MPI_Status *statuses, const char *call) {
    int outcome = MPI_SUCCESS;
    for (int index = 0; index < count; index++) {
        struct completion done;
        int error = complete(&requests[index], 1, BLOCKING, &done, call);
        if (error)
            return handle_error(WORLD, error, call);
        report(&done, statuses ? &statuses[index] : NULL, &outcome, call);
    }
    return outcome;
}

int MPI_Waitall(int count, MPI_Request *requests, MPI_Status *statuses) {
    REQUIRE(WORLD, count >= 0, COUNT);
    return complete_all(requests, count, statuses, __func__);
}

int MPI_Testall(int count, MPI_Request *requests, int *flag, MPI_Status *statuses) {
    REQUIRE(WORLD, flag, ARG);
    struct completion done;
    int answer = complete(requests, count, ALL, &done, __func__);
    if (!(*flag = answer != NOT_YET))
        return MPI_SUCCESS;
    TRY_OR_RAISE(WORLD, answer);
    return complete_all(requests, count, statuses, __func__);
}

static int complete_some(MPI_Request *requests, int count, int mode, int *outcount, int *indices,
                         MPI_Status *statuses, const char *call) {
    if (!outcount || (count > 0 && !indices))
        return handle_error(WORLD, MPI_ERR_ARG, call);
    int outcome = MPI_SUCCESS;
    *outcount = 0;
    for (int first = 0;; mode = QUIET) {
        struct completion done;
        int answer = complete(requests + first, count - first, mode, &done, call);
        if (answer)
            return answer == NOT_YET ? outcome : handle_error(WORLD, answer, call);
        if (done.index == MPI_UNDEFINED) {
            *outcount = *outcount ?: MPI_UNDEFINED;
            return outcome;
        }
        report(&done, statuses ? &statuses[*outcount] : NULL, &outcome, call);
        indices[(*outcount)++] = first + done.index;
        first += done.index + 1;
    }
}

int MPI_Waitsome(int count, MPI_Request *requests, int *outcount, int *indices, MPI_Status *statuses) {
    return complete_some(requests, count, BLOCKING, outcount, indices, statuses, __func__);
}

int MPI_Testsome(int count, MPI_Request *requests, int *outcount, int *indices, MPI_Status *statuses) {
    return complete_some(requests, count, NONBLOCKING, outcount, indices, statuses, __func__);
}

static int start(MPI_Request *requests, int count, const char *call) {
    MPI_Comm scope = WORLD;
    int error = count < 0 ? MPI_ERR_COUNT : count > 0 && !requests ? MPI_ERR_REQUEST : MPI_SUCCESS;
    for (int index = 0; !error && index < count; index++)
        error = host(start)(requests[index]) ?: start_if_buffered(requests[index], &scope, call);
    return error ? handle_error(scope, error, call) : MPI_SUCCESS;
}

int MPI_Start(MPI_Request *request) { return start(request, 1, __func__); }
int MPI_Startall(int count, MPI_Request *requests) { return start(requests, count, __func__); }

int MPI_Cancel(MPI_Request *request) {
    REQUIRE(WORLD, request, REQUEST);
    return RAISE(WORLD, look_up(&generalized, *request) ? cancel_generalized(*request) : host(cancel)(*request));
}

int MPI_Request_free(MPI_Request *request) {
    REQUIRE(WORLD, request, REQUEST);
    if (look_up(&generalized, *request))
        return RAISE(WORLD, free_generalized(request));
    forget_if_buffered(*request);
    TRY_OR_RAISE(WORLD, host(free_request)(*request));
    *request = MPI_REQUEST_NULL;
    return MPI_SUCCESS;
}

int MPI_Test_cancelled(const MPI_Status *status, int *flag) {
    REQUIRE(WORLD, status && flag, ARG);
    *flag = status->__cancelled;
    return MPI_SUCCESS;
}

int MPI_Status_set_cancelled(MPI_Status *status, int flag) {
    REQUIRE(WORLD, status, ARG);
    status->__cancelled = flag != 0;
    return MPI_SUCCESS;
}

static int fit(MPI_Count count) { return count > INT_MAX ? MPI_UNDEFINED : count; }

/* Declares the `measures` of the status's message, or raises the error. */
#define MEASURE_MESSAGE(status, type, count) \
    struct measures measures;                \
    REQUIRE(WORLD, status && count, ARG);    \
    TRY_OR_RAISE(WORLD, host(measure_type)(type, status->__bytes, &measures))

int MPI_Get_count(const MPI_Status *status, MPI_Datatype type, int *count) {
    MEASURE_MESSAGE(status, type, count);
    MPI_Count size = measures.size;
    *count = size == 0 ? 0 : status->__bytes % size ? MPI_UNDEFINED : fit(status->__bytes / size);
    return MPI_SUCCESS;
}

int MPI_Get_elements(const MPI_Status *status, MPI_Datatype type, int *count) {
    MEASURE_MESSAGE(status, type, count);
    *count = fit(measures.elements);
    return MPI_SUCCESS;
}

int MPI_Get_elements_x(const MPI_Status *status, MPI_Datatype type, MPI_Count *count) {
    MEASURE_MESSAGE(status, type, count);
    *count = measures.elements;
    return MPI_SUCCESS;
}

/* Bisects for the length of a message with that many elements. None is longer than LONGEST. */
static int set_elements(MPI_Status *status, MPI_Datatype type, MPI_Count count) {
    enum { LONGEST = 32 };
    NEED(status, ARG);
    NEED(count >= 0 && count < INT64_MAX / LONGEST, COUNT);
    for (int64_t low = 0, high = count * LONGEST < SIZE_MAX ? count * LONGEST : SIZE_MAX; low <= high;) {
        int64_t middle = low + (high - low) / 2, bytes = middle;
        struct measures measures;
        do
            TRY(host(measure_type)(type, bytes, &measures));
        while (measures.elements == MPI_UNDEFINED && middle - --bytes < LONGEST);
        if (measures.elements == count) {
            status->__bytes = bytes;
            return MPI_SUCCESS;
        }
        if (measures.elements < count)
            low = middle + 1;
        else
            high = middle - 1;
    }
    return MPI_ERR_COUNT;
}

int MPI_Status_set_elements(MPI_Status *status, MPI_Datatype type, int count) {
    return RAISE(WORLD, set_elements(status, type, count));
}

int MPI_Status_set_elements_x(MPI_Status *status, MPI_Datatype type, MPI_Count count) {
    return RAISE(WORLD, set_elements(status, type, count));
}
