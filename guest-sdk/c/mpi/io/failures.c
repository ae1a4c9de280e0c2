/* The classes and the texts of errors on files. */
#include "file.h"

#include <errno.h>

int refuse(int class, const char *verb, const char *name, const char *cause) {
    /* A long name must not push the cause out of MPI_MAX_ERROR_STRING. Its end says more than its start. */
    enum { SHOWN = 100 };
    size_t length = strlen(name);
    bool is_cut = length > SHOWN;
    explain_error(class, "cannot %s \"%s%s\": %s", verb, is_cut ? "..." : "", is_cut ? name + length - SHOWN : name,
                  cause);
    return class;
}

static int class_of(int number) {
    switch (number) {
    case ENOENT:
        return MPI_ERR_NO_SUCH_FILE;
    case EEXIST:
        return MPI_ERR_FILE_EXISTS;
    case EISDIR:
    case ENOTDIR:
    case ELOOP:
    case ENAMETOOLONG:
        return MPI_ERR_BAD_FILE;
    case EACCES:
    case EPERM:
        return MPI_ERR_ACCESS;
    case EROFS:
        return MPI_ERR_READ_ONLY;
    case ENOSPC:
        return MPI_ERR_NO_SPACE;
    case EDQUOT:
        return MPI_ERR_QUOTA;
    case EBUSY:
    case ETXTBSY:
        return MPI_ERR_FILE_IN_USE;
    default:
        return MPI_ERR_IO;
    }
}

int fail_with(int number, const char *verb, const char *name) {
    return refuse(class_of(number), verb, name, strerror(number));
}

int check_mode(const struct file *file, bool writes) {
    if (writes && file->mode & MPI_MODE_RDONLY)
        return refuse(MPI_ERR_READ_ONLY, "change", file->name, "it was opened with MPI_MODE_RDONLY");
    if (!writes && file->mode & MPI_MODE_WRONLY)
        return refuse(MPI_ERR_ACCESS, "read", file->name, "it was opened with MPI_MODE_WRONLY");
    return MPI_SUCCESS;
}

int check_random_access(const struct file *file) {
    if (file->mode & MPI_MODE_SEQUENTIAL)
        return refuse(MPI_ERR_UNSUPPORTED_OPERATION, "seek in", file->name,
                      "it was opened with MPI_MODE_SEQUENTIAL, which allows only access by the shared pointer");
    return MPI_SUCCESS;
}
