/* Opening, closing and deleting files, and the calls on a file as a whole. */
#define _GNU_SOURCE
#include "file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

/* ROMIO lets a name choose a file system. Any other colon belongs to the name. */
static const char *without_prefix(const char *name) {
    static const char *const prefixes[] = {
        "ufs:", "nfs:", "xfs:", "lustre:", "gpfs:", "panfs:", "pvfs:", "pvfs2:", "ime:", "daos:", "quobyte:"};
    for (size_t index = 0; index < sizeof prefixes / sizeof *prefixes; index++)
        if (!strncasecmp(name, prefixes[index], strlen(prefixes[index])))
            return name + strlen(prefixes[index]);
    return name;
}

static int check_access_mode(int mode, const char *name) {
    enum {
        DIRECTIONS = MPI_MODE_RDONLY | MPI_MODE_RDWR | MPI_MODE_WRONLY,
        CREATION = MPI_MODE_CREATE | MPI_MODE_EXCL,
        OTHERS = MPI_MODE_DELETE_ON_CLOSE | MPI_MODE_UNIQUE_OPEN | MPI_MODE_SEQUENTIAL | MPI_MODE_APPEND,
    };
    const char *cause = NULL;
    if (mode & ~(DIRECTIONS | CREATION | OTHERS))
        cause = "the mode has bits that are no MPI_MODE_ of files";
    else if (__builtin_popcount(mode & DIRECTIONS) != 1)
        cause = "the mode needs exactly one of MPI_MODE_RDONLY, MPI_MODE_RDWR and MPI_MODE_WRONLY";
    else if (mode & MPI_MODE_RDONLY && mode & CREATION)
        cause = "MPI_MODE_RDONLY does not go with MPI_MODE_CREATE or MPI_MODE_EXCL";
    else if (mode & MPI_MODE_RDWR && mode & MPI_MODE_SEQUENTIAL)
        cause = "MPI_MODE_RDWR does not go with MPI_MODE_SEQUENTIAL";
    return cause ? refuse(MPI_ERR_AMODE, "open", name, cause) : MPI_SUCCESS;
}

static int open_descriptor(struct file *file, int flags, int permissions) {
    flags |= file->mode & MPI_MODE_RDONLY ? O_RDONLY : file->mode & MPI_MODE_WRONLY ? O_WRONLY : O_RDWR;
    file->descriptor = open(without_prefix(file->name), flags | O_CLOEXEC, permissions);
    return file->descriptor < 0 ? fail_with(errno, "open", file->name) : MPI_SUCCESS;
}

/* The program may be in another folder by the time that it closes the file. */
static int doom(struct file *file) {
    const char *path = without_prefix(file->name);
    TEMPORARY char *folder = *path == '/' ? strdup("") : getcwd(NULL, 0);
    if (!folder)
        return fail_with(errno, "find the folder of", file->name);
    NEED(asprintf(&file->doomed, "%s/%s", folder, path) >= 0, NO_MEM);
    return MPI_SUCCESS;
}

static int open_first(struct file *file, MPI_Info info) {
    NEED(file->shares = allocate(2 * file->size, sizeof *file->shares), NO_MEM);
    if (file->mode & MPI_MODE_DELETE_ON_CLOSE)
        TRY(doom(file));
    int flags = file->mode & MPI_MODE_CREATE ? O_CREAT | (file->mode & MPI_MODE_EXCL ? O_EXCL : 0) : 0;
    TRY(open_descriptor(file, flags, permissions_from(info)));
    struct stat status;
    if (fstat(file->descriptor, &status) < 0)
        return fail_with(errno, "open", file->name);
    if (S_ISDIR(status.st_mode))
        return fail_with(EISDIR, "open", file->name);
    file->shared_pointer = file->mode & MPI_MODE_APPEND ? status.st_size : 0;
    return MPI_SUCCESS;
}

static int open_together(struct file *file, bool has_arguments, MPI_Info info, const char *call) {
    int error = start_sharing(file, call) ?: !has_arguments ? MPI_ERR_ARG : !is_info_or_null(info) ? MPI_ERR_INFO : 0;
    error = error ?: check_access_mode(file->mode, file->name) ?: make_view(&file->view, 0, MPI_BYTE, MPI_BYTE, "native");
    TRY(agree(file, error ?: add_entry(&files, file, &file->object.handle), file->mode, call));
    TRY(agree(file, leads(file) ? open_first(file, info) : MPI_SUCCESS, 0, call));
    error = leads(file) ? MPI_SUCCESS : open_descriptor(file, 0, 0);
    if (file->mode & MPI_MODE_APPEND)
        error = error ?: size_of_file(file, &file->own_pointer);
    return agree(file, error, 0, call);
}

static void destroy(struct file *file, const char *call) {
    if (file->object.handle)
        set_entry(&files, file->object.handle, NULL);
    if (file->descriptor >= 0)
        close(file->descriptor);
    stop_sharing(file, call);
    destroy_comm(file->comm);
    release_view(&file->view);
    release_handler(file->object.handler);
    free(file->shares);
    free(file->name);
    free(file->doomed);
    free(file);
}

static int lowest_member(const struct group *group) {
    int lowest = 0;
    for (int rank = 1; rank < group->size; rank++)
        if (group->ranks[rank] < group->ranks[lowest])
            lowest = rank;
    return lowest;
}

static int open_file(MPI_Comm comm, const char *name, int mode, MPI_Info info, MPI_File *handle, const char *call) {
    if (handle)
        *handle = MPI_FILE_NULL;
    struct comm *parent = find_comm(comm);
    NEED(parent && !parent->remote, COMM);
    struct file *file = allocate(1, sizeof *file);
    NEED(file, NO_MEM);
    *file = (struct file){
        .object.handler = no_file.handler,
        .rank = parent->rank,
        .size = parent->local->size,
        .leader = lowest_member(parent->local),
        .descriptor = -1,
        .mode = mode,
        .name = strdup(name ?: ""),
        .turn = PTHREAD_MUTEX_INITIALIZER,
        .job_guard = PTHREAD_MUTEX_INITIALIZER,
        .jobs_done = PTHREAD_COND_INITIALIZER,
    };
    retain_handler(file->object.handler);
    int error = file->name ? make_comm(NULL, derive_context(parent), parent->local, NULL, &file->comm) : MPI_ERR_NO_MEM;
    if ((error = error ?: open_together(file, name && handle, info, call)))
        destroy(file, call);
    else
        *handle = file->object.handle;
    return error;
}

int MPI_File_open(MPI_Comm comm, const char *name, int mode, MPI_Info info, MPI_File *handle) {
    return RAISE(NO_FILE, open_file(comm, name, mode, info, handle, __func__));
}

static int delete_if_doomed(const struct file *file) {
    bool has_failed = file->doomed && unlink(file->doomed) < 0 && errno != ENOENT;
    return has_failed ? fail_with(errno, "delete", file->name) : MPI_SUCCESS;
}

int MPI_File_close(MPI_File *handle) {
    REQUIRE(NO_FILE, handle, ARG);
    WITH_FILE(*handle);
    await_jobs(file);
    int error = close(file->descriptor) < 0 ? fail_with(errno, "close", file->name) : MPI_SUCCESS;
    file->descriptor = -1;
    int shared_error = part(file, delete_if_doomed, __func__);
    error = RAISE(*handle, error ?: shared_error);
    destroy(file, __func__);
    *handle = MPI_FILE_NULL;
    return error;
}

int MPI_File_delete(const char *name, MPI_Info info) {
    REQUIRE(NO_FILE, name, ARG);
    REQUIRE(NO_FILE, is_info_or_null(info), INFO);
    return RAISE(NO_FILE, unlink(without_prefix(name)) < 0 ? fail_with(errno, "delete", name) : MPI_SUCCESS);
}

int size_of_file(const struct file *file, MPI_Offset *size) {
    struct stat status;
    if (fstat(file->descriptor, &status) < 0)
        return fail_with(errno, "measure", file->name);
    *size = status.st_size;
    return MPI_SUCCESS;
}

static int truncate_to(const struct file *file, MPI_Offset size) {
    return ftruncate(file->descriptor, size) < 0 ? fail_with(errno, "resize", file->name) : MPI_SUCCESS;
}

static int reserve(const struct file *file, MPI_Offset size) {
    int number = size > 0 ? posix_fallocate(file->descriptor, 0, size) : 0;
    if (number != EOPNOTSUPP)
        return number ? fail_with(number, "allocate room for", file->name) : MPI_SUCCESS;
    /* The file system cannot reserve room, but the file must still grow. */
    MPI_Offset present;
    TRY(size_of_file(file, &present));
    return present < size ? truncate_to(file, size) : MPI_SUCCESS;
}

/* The leader acts after what all members did before the call, and before what they do after it. */
static int resize(struct file *file, int action(const struct file *, MPI_Offset), MPI_Offset size, const char *call) {
    await_jobs(file);
    TRY(agree(file, size < 0 ? MPI_ERR_ARG : check_mode(file, true) ?: check_random_access(file), size, call));
    return agree(file, leads(file) ? action(file, size) : MPI_SUCCESS, 0, call);
}

int MPI_File_set_size(MPI_File handle, MPI_Offset size) {
    WITH_FILE(handle);
    return RAISE(handle, resize(file, truncate_to, size, __func__));
}

int MPI_File_preallocate(MPI_File handle, MPI_Offset size) {
    WITH_FILE(handle);
    return RAISE(handle, resize(file, reserve, size, __func__));
}

int MPI_File_sync(MPI_File handle) {
    WITH_FILE(handle);
    await_jobs(file);
    /* A device such as /dev/null has nothing to store, and says so with EINVAL. */
    bool has_failed = fsync(file->descriptor) < 0 && errno != EINVAL;
    return RAISE(handle, agree(file, has_failed ? fail_with(errno, "store", file->name) : MPI_SUCCESS, 0, __func__));
}

int MPI_File_get_size(MPI_File handle, MPI_Offset *size) {
    WITH_FILE(handle);
    REQUIRE(handle, size, ARG);
    return RAISE(handle, size_of_file(file, size));
}

int MPI_File_get_group(MPI_File handle, MPI_Group *group) {
    WITH_FILE(handle);
    return RAISE(handle, name_group(find_comm(file->comm)->local, group));
}

int MPI_File_get_amode(MPI_File handle, int *mode) {
    WITH_FILE(handle);
    ANSWER(handle, mode, file->mode);
}
