/* Put, get, accumulate and the atomics. */
#include "window.h"

/* `access` has its operation, flags and buffers. */
static int begin(struct window *window, struct access *access, int target, MPI_Aint disp, MPI_Request *request,
                 const char *call) {
    bool has_request = access->flags & HAS_REQUEST;
    NEED(request || !has_request, REQUEST);
    if (target == MPI_PROC_NULL && !has_request)
        return MPI_SUCCESS;
    if (target == MPI_PROC_NULL)
        return keep(host(send)(NULL, 0, MPI_BYTE, target, 0, window->comm, NONBLOCKING, call), request);
    NEED(target >= 0 && target < window->size, RANK);
    NEED(window->is_fenced || window->epochs[target] != CLOSED, RMA_SYNC);
    access->comm = window->comm;
    access->target = target;
    if (window->flavor == MPI_WIN_FLAVOR_DYNAMIC) {
        access->window_size = SIZE_MAX;
        access->place.address = (void *)disp;
    } else {
        const struct exposure *exposure = &window->exposures[target];
        NEED(disp >= 0, DISP);
        MPI_Aint offset;
        bool is_inside = !__builtin_mul_overflow(disp, exposure->unit, &offset) && offset <= exposure->size;
        NEED(is_inside || access->place.count == 0, RMA_RANGE);
        access->window_base = (uintptr_t)exposure->base;
        access->window_size = exposure->size;
        access->place.address = (void *)(access->window_base + (uintptr_t)offset);
    }
    return keep(ASK(host(access)(access, call)), request);
}

#define SPREAD(...) __VA_ARGS__
#define ACCESS(kind, request, ...) \
    WITH_WINDOW(win);              \
    return RAISE(win, begin(window, &(struct access){.flags = kind, __VA_ARGS__}, target, disp, request, __func__))

/* Defines an access and its form with a request. The last arguments fill a `struct access`. */
#define DEFINE(name, requested_name, parameters, kind, ...)                             \
    int MPI_##name(SPREAD parameters, MPI_Win win) { ACCESS(kind, NULL, __VA_ARGS__); } \
    int MPI_##requested_name(SPREAD parameters, MPI_Win win, MPI_Request *request) {    \
        ACCESS(kind | HAS_REQUEST, request, __VA_ARGS__);                               \
    }

/* Each buffer's parameters, and the field that they fill. */
#define ORIGIN const void *origin, int origin_count, MPI_Datatype origin_type
#define FROM_ORIGIN .origin = {origin, origin_count, origin_type}
#define RESULT void *result, int result_count, MPI_Datatype result_type
#define INTO_RESULT .result = {result, result_count, result_type}
#define TARGET int target, MPI_Aint disp, int target_count, MPI_Datatype target_type
#define AT_TARGET .place = {NULL, target_count, target_type}

DEFINE(Put, Rput, (ORIGIN, TARGET), 0, .op = MPI_REPLACE, FROM_ORIGIN, AT_TARGET)
DEFINE(Get, Rget, (RESULT, TARGET), FETCHES, .op = MPI_NO_OP, INTO_RESULT, AT_TARGET)
DEFINE(Accumulate, Raccumulate, (ORIGIN, TARGET, MPI_Op op), IS_ATOMIC, .op = op == MPI_NO_OP ? MPI_OP_NULL : op,
       FROM_ORIGIN, AT_TARGET)
DEFINE(Get_accumulate, Rget_accumulate, (ORIGIN, RESULT, TARGET, MPI_Op op), IS_ATOMIC | FETCHES, .op = op,
       FROM_ORIGIN, INTO_RESULT, AT_TARGET)

int MPI_Fetch_and_op(const void *origin, void *result, MPI_Datatype type, int target, MPI_Aint disp, MPI_Op op,
                     MPI_Win win) {
    ACCESS(IS_ATOMIC | FETCHES, NULL, .op = op, .origin = {origin, 1, type}, {result, 1, type}, {NULL, 1, type});
}

int MPI_Compare_and_swap(const void *origin, const void *compare, void *result, MPI_Datatype type, int target,
                         MPI_Aint disp, MPI_Win win) {
    /* The host has read the operands by the time that it returns. */
    char operands[2 * sizeof(__int128)];
    int size;
    TRY_OR_RAISE(win, packed_size(1, type, &size));
    REQUIRE(win, 2 * size <= sizeof operands, TYPE);
    TRY_OR_RAISE(win, copy_locally(even(origin, 1, type), even(operands, size, MPI_BYTE), __func__));
    TRY_OR_RAISE(win, copy_locally(even(compare, 1, type), even(operands + size, size, MPI_BYTE), __func__));
    ACCESS(IS_ATOMIC | FETCHES, NULL, .op = COMPARE_AND_SWAP, .origin = {operands, 2, type}, {result, 1, type},
           {NULL, 1, type});
}
