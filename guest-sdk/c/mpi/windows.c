/* Windows and their epochs. A flush completes every access of this rank on the window, at both ends. */
#include "window.h"

enum { POSTED_TAG, COMPLETED_TAG };

/* The standard's hints, with their defaults. They only allow shortcuts that Rove does not take. */
static const char *const default_hints[] = {
    "no_locks", "false", "accumulate_ordering", "rar,raw,war,waw", "accumulate_ops", "same_op_no_op",
    "same_size", "false", "same_disp_unit", "false", "alloc_shared_noncontig", "false", NULL,
};

static bool owns_memory(const struct window *window) {
    return window->flavor == MPI_WIN_FLAVOR_ALLOCATE || window->flavor == MPI_WIN_FLAVOR_SHARED;
}

static void destroy(struct window *window, const char *call) {
    if (window->comm)
        act(window, FREE, 0, 0, call);
    if (window->object.handle)
        set_entry(&windows, window->object.handle, NULL);
    destroy_comm(window->comm);
    release_handler(window->object.handler);
    destroy_info(window->hints);
    if (owns_memory(window))
        free(window->own.base);
    free(window->exposures);
    free(window->epochs);
    free(window);
}

static int expose(struct window *window, struct comm *parent, MPI_Info info, const char *call) {
    TRY(make_info(default_hints, &window->hints));
    update_info(window->hints, info);
    window->exposures = allocate(window->size, sizeof *window->exposures);
    window->epochs = allocate(window->size, sizeof *window->epochs);
    if (owns_memory(window))
        NEED(window->own.base = allocate(window->own.size, 1), NO_MEM);
    NEED(window->exposures && window->epochs, NO_MEM);
    TRY(make_comm(NULL, derive_context(parent), parent->local, NULL, &window->comm));
    TRY(act(window, CREATE, 0, 0, call));
    if (window->own.size > 0)
        TRY(act(window, ATTACH, (uintptr_t)window->own.base, window->own.size, call));
    TRY(all_gather(window->comm, &window->own, sizeof window->own, window->exposures, call));
    return add_entry(&windows, window, &window->object.handle);
}

static int create(struct exposure own, int flavor, MPI_Info info, MPI_Comm comm, MPI_Win *win, const char *call) {
    struct comm *parent = find_comm(comm);
    NEED(parent && !parent->remote, COMM);
    NEED(own.size >= 0, SIZE);
    NEED(own.unit > 0, DISP);
    NEED(is_info_or_null(info), INFO);
    NEED(win, ARG);
    NEED(flavor != MPI_WIN_FLAVOR_SHARED || parent->local->size == 1, RMA_SHARED);
    struct window *window = allocate(1, sizeof *window);
    NEED(window, NO_MEM);
    *window = (struct window){
        {.handler = MPI_ERRORS_ARE_FATAL}, .size = parent->local->size, flavor, MPI_WIN_UNIFIED, .own = own};
    int error = expose(window, parent, info, call);
    *win = window->object.handle;
    if (error)
        destroy(window, call);
    return error;
}

int MPI_Win_create(void *base, MPI_Aint size, int disp_unit, MPI_Info info, MPI_Comm comm, MPI_Win *win) {
    struct exposure own = {base, size, disp_unit};
    return RAISE(comm, create(own, MPI_WIN_FLAVOR_CREATE, info, comm, win, __func__));
}

static int create_with_memory(MPI_Aint size, int unit, int flavor, MPI_Info info, MPI_Comm comm, void **base,
                              MPI_Win *win, const char *call) {
    NEED(base, ARG);
    TRY(create((struct exposure){NULL, size, unit}, flavor, info, comm, win, call));
    *base = ((struct window *)find_window(*win))->own.base;
    return MPI_SUCCESS;
}

int MPI_Win_allocate(MPI_Aint size, int disp_unit, MPI_Info info, MPI_Comm comm, void *base, MPI_Win *win) {
    return RAISE(comm, create_with_memory(size, disp_unit, MPI_WIN_FLAVOR_ALLOCATE, info, comm, base, win, __func__));
}

/* A rank shares memory only with itself, as MPI_Comm_split_type says. */
int MPI_Win_allocate_shared(MPI_Aint size, int disp_unit, MPI_Info info, MPI_Comm comm, void *base, MPI_Win *win) {
    return RAISE(comm, create_with_memory(size, disp_unit, MPI_WIN_FLAVOR_SHARED, info, comm, base, win, __func__));
}

int MPI_Win_shared_query(MPI_Win win, int rank, MPI_Aint *size, int *disp_unit, void *base) {
    WITH_WINDOW(win);
    REQUIRE(win, window->flavor == MPI_WIN_FLAVOR_SHARED, RMA_FLAVOR);
    REQUIRE(win, rank == 0 || rank == MPI_PROC_NULL, RANK);
    REQUIRE(win, size && disp_unit && base, ARG);
    *size = window->own.size;
    *disp_unit = window->own.unit;
    *(void **)base = window->own.base;
    return MPI_SUCCESS;
}

int MPI_Win_create_dynamic(MPI_Info info, MPI_Comm comm, MPI_Win *win) {
    return RAISE(comm, create((struct exposure){MPI_BOTTOM, 0, 1}, MPI_WIN_FLAVOR_DYNAMIC, info, comm, win, __func__));
}

int MPI_Win_attach(MPI_Win win, void *base, MPI_Aint size) {
    WITH_WINDOW(win);
    REQUIRE(win, window->flavor == MPI_WIN_FLAVOR_DYNAMIC, RMA_FLAVOR);
    REQUIRE(win, size >= 0, SIZE);
    return RAISE(win, act(window, ATTACH, (uintptr_t)base, size, __func__));
}

int MPI_Win_detach(MPI_Win win, const void *base) {
    WITH_WINDOW(win);
    REQUIRE(win, window->flavor == MPI_WIN_FLAVOR_DYNAMIC, RMA_FLAVOR);
    return RAISE(win, act(window, DETACH, (uintptr_t)base, 0, __func__));
}

static int flush(struct window *window, const char *call) { return act(window, FLUSH, 0, 0, call); }

/* The barrier is kept even if an access has failed, since the other ranks will be in it. */
static int settle(struct window *window, const char *call) {
    NEED(!window->locks && !window->has_started && !window->posted, RMA_SYNC);
    int error = flush(window, call);
    return barrier(window->comm, call) ?: error;
}

int MPI_Win_free(MPI_Win *win) {
    REQUIRE(WORLD, win, ARG);
    WITH_WINDOW(*win);
    TRY_OR_RAISE(*win, settle(window, __func__) ?: delete_attributes(&window->object));
    destroy(window, __func__);
    *win = MPI_WIN_NULL;
    return MPI_SUCCESS;
}

int MPI_Win_get_group(MPI_Win win, MPI_Group *group) {
    WITH_WINDOW(win);
    return RAISE(win, name_group(find_comm(window->comm)->local, group));
}

int MPI_Win_set_info(MPI_Win win, MPI_Info info) {
    WITH_WINDOW(win);
    REQUIRE(win, is_info_or_null(info), INFO);
    update_info(window->hints, info);
    return MPI_SUCCESS;
}

int MPI_Win_get_info(MPI_Win win, MPI_Info *info) {
    WITH_WINDOW(win);
    return RAISE(win, copy_info(window->hints, info));
}

int MPI_Win_fence(int assertions, MPI_Win win) {
    enum { ALLOWED = MPI_MODE_NOPRECEDE | MPI_MODE_NOPUT | MPI_MODE_NOSTORE | MPI_MODE_NOSUCCEED };
    WITH_WINDOW(win);
    REQUIRE(win, !(assertions & ~ALLOWED), ASSERT);
    window->is_fenced = !(assertions & MPI_MODE_NOSUCCEED);
    return RAISE(win, settle(window, __func__));
}

static bool is_locked(const struct window *window, int target) {
    return window->epochs[target] == LOCKED || window->epochs[target] == LOCKED_UNCHECKED;
}

static int lock(struct window *window, enum window_action action, int target, int assertions, const char *call) {
    NEED(!(assertions & ~MPI_MODE_NOCHECK), ASSERT);
    NEED(window->epochs[target] == CLOSED && !window->has_started, RMA_SYNC);
    if (!assertions)
        TRY(act(window, action, target, 0, call));
    window->epochs[target] = assertions ? LOCKED_UNCHECKED : LOCKED;
    window->is_fenced = false;
    retain(&window->locks);
    return MPI_SUCCESS;
}

static int unlock(struct window *window, int target, const char *call) {
    bool is_held = window->epochs[target] == LOCKED;
    window->epochs[target] = CLOSED;
    was_last(&window->locks);
    return is_held ? act(window, UNLOCK, target, 0, call) : MPI_SUCCESS;
}

/* Ends the call for MPI_PROC_NULL, and raises the error for a rank that the window lacks. */
#define WITH_TARGET(win, target) \
    WITH_WINDOW(win);            \
    if (target == MPI_PROC_NULL) \
        return MPI_SUCCESS;      \
    REQUIRE(win, target >= 0 && target < window->size, RANK)

int MPI_Win_lock(int kind, int target, int assertions, MPI_Win win) {
    WITH_TARGET(win, target);
    REQUIRE(win, kind == MPI_LOCK_SHARED || kind == MPI_LOCK_EXCLUSIVE, LOCKTYPE);
    enum window_action action = kind == MPI_LOCK_SHARED ? LOCK_SHARED : LOCK_EXCLUSIVE;
    return RAISE(win, lock(window, action, target, assertions, __func__));
}

int MPI_Win_unlock(int target, MPI_Win win) {
    WITH_TARGET(win, target);
    REQUIRE(win, is_locked(window, target) && !window->is_all_locked, RMA_SYNC);
    int error = flush(window, __func__);
    return RAISE(win, unlock(window, target, __func__) ?: error);
}

int MPI_Win_lock_all(int assertions, MPI_Win win) {
    WITH_WINDOW(win);
    REQUIRE(win, !window->locks, RMA_SYNC);
    for (int target = 0; target < window->size; target++)
        TRY_OR_RAISE(win, lock(window, LOCK_SHARED, target, assertions, __func__));
    window->is_all_locked = true;
    return MPI_SUCCESS;
}

int MPI_Win_unlock_all(MPI_Win win) {
    WITH_WINDOW(win);
    REQUIRE(win, window->is_all_locked, RMA_SYNC);
    window->is_all_locked = false;
    int error = flush(window, __func__);
    for (int target = 0; target < window->size; target++)
        error = unlock(window, target, __func__) ?: error;
    return RAISE(win, error);
}

#define FLUSHES(name)                                      \
    int MPI_Win_##name(int target, MPI_Win win) {          \
        WITH_TARGET(win, target);                          \
        REQUIRE(win, is_locked(window, target), RMA_SYNC); \
        return RAISE(win, flush(window, __func__));        \
    }                                                      \
    int MPI_Win_##name##_all(MPI_Win win) {                \
        WITH_WINDOW(win);                                  \
        REQUIRE(win, window->locks, RMA_SYNC);             \
        return RAISE(win, flush(window, __func__));        \
    }

FLUSHES(flush)
FLUSHES(flush_local)

int MPI_Win_sync(MPI_Win win) {
    WITH_WINDOW(win);
    int answer = act(window, SYNC, 0, 0, __func__);
    return RAISE(win, answer == NOT_YET ? MPI_SUCCESS : answer);
}

/* Lists a group's members by their ranks in the window. */
static int translate(const struct window *window, MPI_Group handle, struct group **ranks) {
    const struct group *group = find_group(handle);
    NEED(group, GROUP);
    NEED(*ranks = new_group(group->size), NO_MEM);
    for (int index = 0; index < group->size; index++) {
        (*ranks)->ranks[index] = rank_in(find_comm(window->comm)->local, group->ranks[index]);
        NEED((*ranks)->ranks[index] != MPI_UNDEFINED, GROUP);
    }
    return MPI_SUCCESS;
}

static int post(struct window *window, MPI_Group group, const char *call) {
    TEMPORARY_GROUP struct group *origins = NULL;
    TRY(translate(window, group, &origins));
    NEED(window->posted = allocate(window->posted_count = 2 * origins->size, sizeof(MPI_Request)), NO_MEM);
    window->is_fenced = false;
    for (int index = 0; index < origins->size; index++) {
        int origin = origins->ranks[index];
        MPI_Request *requests = &window->posted[2 * index];
        TRY(keep(host(receive)(NULL, 0, MPI_BYTE, origin, COMPLETED_TAG, window->comm, 0, NULL, call), &requests[0]));
        TRY(keep(host(send)(NULL, 0, MPI_BYTE, origin, POSTED_TAG, window->comm, NONBLOCKING, call), &requests[1]));
    }
    return MPI_SUCCESS;
}

int MPI_Win_post(MPI_Group group, int assertions, MPI_Win win) {
    WITH_WINDOW(win);
    REQUIRE(win, !(assertions & ~(MPI_MODE_NOCHECK | MPI_MODE_NOSTORE | MPI_MODE_NOPUT)), ASSERT);
    REQUIRE(win, !window->posted, RMA_SYNC);
    return RAISE(win, post(window, group, __func__));
}

static int start(struct window *window, MPI_Group group, const char *call) {
    TEMPORARY_GROUP struct group *targets = NULL;
    TRY(translate(window, group, &targets));
    window->has_started = true;
    window->is_fenced = false;
    for (int index = 0; index < targets->size; index++) {
        int target = targets->ranks[index];
        MPI_Status status;
        TRY(ASK(host(receive)(NULL, 0, MPI_BYTE, target, POSTED_TAG, window->comm, BLOCKING, &status, call)));
        window->epochs[target] = STARTED;
    }
    return MPI_SUCCESS;
}

int MPI_Win_start(MPI_Group group, int assertions, MPI_Win win) {
    WITH_WINDOW(win);
    REQUIRE(win, !(assertions & ~MPI_MODE_NOCHECK), ASSERT);
    REQUIRE(win, !window->has_started && !window->locks, RMA_SYNC);
    return RAISE(win, start(window, group, __func__));
}

int MPI_Win_complete(MPI_Win win) {
    WITH_WINDOW(win);
    REQUIRE(win, window->has_started, RMA_SYNC);
    window->has_started = false;
    int error = flush(window, __func__);
    for (int target = 0; target < window->size; target++) {
        if (window->epochs[target] == STARTED)
            error = ASK(host(send)(NULL, 0, MPI_BYTE, target, COMPLETED_TAG, window->comm, BLOCKING, __func__))
                        ?: error;
        window->epochs[target] = CLOSED;
    }
    return RAISE(win, error);
}

static int end_exposure(struct window *window, const char *call) {
    int error = await_each(window->posted, window->posted_count, call);
    free(window->posted);
    window->posted = NULL;
    return error;
}

int MPI_Win_wait(MPI_Win win) {
    WITH_WINDOW(win);
    REQUIRE(win, window->posted, RMA_SYNC);
    return RAISE(win, end_exposure(window, __func__));
}

int MPI_Win_test(MPI_Win win, int *flag) {
    WITH_WINDOW(win);
    REQUIRE(win, window->posted, RMA_SYNC);
    REQUIRE(win, flag, ARG);
    struct completion done;
    *flag = ASK(host(await)(window->posted, window->posted_count, ALL, &done, __func__)) != NOT_YET;
    return *flag ? RAISE(win, end_exposure(window, __func__)) : MPI_SUCCESS;
}
