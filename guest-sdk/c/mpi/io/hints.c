/* A file's hints. Only `file_perm` changes anything. */
#include "file.h"
#include "limits.h"

#include <stdio.h>

int permissions_from(MPI_Info info) {
    enum { USUAL = 0666, ALL_BITS = 0777 };
    char value[16], *end;
    int is_set = false;
    if (info)
        MPI_Info_get(info, "file_perm", sizeof value - 1, value, &is_set);
    if (!is_set)
        return USUAL;
    unsigned long bits = strtoul(value, &end, 8);
    return end > value && !*end && bits <= ALL_BITS ? bits : USUAL;
}

int MPI_File_set_info(MPI_File handle, MPI_Info info) {
    WITH_FILE(handle);
    REQUIRE(handle, is_info_or_null(info), INFO);
    return MPI_SUCCESS;
}

int MPI_File_get_info(MPI_File handle, MPI_Info *info) {
    WITH_FILE(handle);
    REQUIRE(handle, info, ARG);
    char window[16];
    snprintf(window, sizeof window, "%d", WINDOW_BYTES);
    const char *pairs[] = {"filename", file->name, "collective_buffering", "true", "cb_nodes", "1", "cb_buffer_size",
                           window,     NULL};
    return RAISE(handle, make_info(pairs, info));
}
