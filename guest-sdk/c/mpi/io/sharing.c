/* The shared pointer, and the lock of atomic mode. Both are a window in the leader's memory, so they work while the
 * leader computes, and need neither a hidden file nor the locks of the file system. */
#include "file.h"

static int act(const struct file *file, enum window_action action, uintptr_t subject, size_t size, const char *call) {
    return ASK(host(window)(action, file->comm, subject, size, call));
}

int start_sharing(struct file *file, const char *call) {
    file->shared_address = (uintptr_t)&file->shared_pointer;
    TRY(broadcast(file->comm, file->leader, &file->shared_address, sizeof file->shared_address, call));
    TRY(act(file, CREATE, 0, 0, call));
    return leads(file) ? act(file, ATTACH, file->shared_address, sizeof file->shared_pointer, call) : MPI_SUCCESS;
}

void stop_sharing(const struct file *file, const char *call) { act(file, FREE, 0, 0, call); }

int advance_shared(const struct file *file, MPI_Count bytes, MPI_Offset *position, const char *call) {
    struct access addition = {
        .comm = file->comm,
        .target = file->leader,
        .op = MPI_SUM,
        .flags = IS_ATOMIC | FETCHES | HAS_REQUEST,
        .window_base = file->shared_address,
        .window_size = sizeof file->shared_pointer,
        .origin = {&bytes, 1, MPI_OFFSET},
        .result = {position, 1, MPI_OFFSET},
        .place = {(void *)file->shared_address, 1, MPI_OFFSET},
    };
    MPI_Request request;
    TRY(keep(ASK(host(access)(&addition, call)), &request));
    return await_each(&request, 1, call);
}

int lock_file(struct file *file, bool writes, const char *call) {
    if (!file->is_atomic)
        return MPI_SUCCESS;
    pthread_mutex_lock(&file->turn);
    int error = act(file, writes ? LOCK_EXCLUSIVE : LOCK_SHARED, file->leader, 0, call);
    if (error)
        pthread_mutex_unlock(&file->turn);
    return error;
}

int unlock_file(struct file *file, const char *call) {
    if (!file->is_atomic)
        return MPI_SUCCESS;
    int error = act(file, UNLOCK, file->leader, 0, call);
    pthread_mutex_unlock(&file->turn);
    return error;
}

int MPI_File_set_atomicity(MPI_File handle, int flag) {
    WITH_FILE(handle);
    await_jobs(file);
    int error = agree(file, MPI_SUCCESS, flag != 0, __func__);
    if (!error)
        file->is_atomic = flag;
    return RAISE(handle, error);
}

int MPI_File_get_atomicity(MPI_File handle, int *flag) {
    WITH_FILE(handle);
    ANSWER(handle, flag, file->is_atomic);
}
