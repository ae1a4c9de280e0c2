/* Fortran's arguments, as C takes them. Fortran passes all by address, and a string's length after all the others. */
#pragma once

#include "mpi/languages.h"

/* The COMMON block of the constants that are known by their addresses, as the toolchain's mpi/fortran.rs has it. */
extern struct places {
    MPI_Fint bottom, in_place, unweighted, weights_empty, errcodes_ignore;
    char argv_null, argvs_null;
} places __asm__("rove_mpi_places_");

static inline void *buffer_of(const void *buffer) {
    if (__builtin_expect((uintptr_t)buffer - (uintptr_t)&places > sizeof places.bottom, true))
        return (void *)buffer;
    return buffer == &places.bottom ? MPI_BOTTOM : MPI_IN_PLACE;
}

static inline MPI_Status *status_of(const MPI_Status *status) {
    return is_ignored(status) ? MPI_STATUS_IGNORE : (MPI_Status *)status;
}

static inline int *weights_of(const int *weights) {
    return weights == &places.unweighted      ? MPI_UNWEIGHTED
           : weights == &places.weights_empty ? MPI_WEIGHTS_EMPTY
                                              : (int *)weights;
}

/* `ierror` is optional in mpi_f08, and old programs leave it out too. */
static inline void give_error(MPI_Fint *ierror, int error) {
    if (ierror)
        *ierror = error;
}

/* The count may be MPI_UNDEFINED too, which is negative. */
static inline void count_from_one(int *indices, int count) {
    for (int at = 0; at < count; at++)
        indices[at] += indices[at] != MPI_UNDEFINED;
}

/* Room for any string that a call gives. */
enum { STRING_BYTES = MPI_MAX_INFO_VAL + 1 };

/* Copies for C, to be freed: without the blanks at the end, and without those at either end. */
char *text_of(const char *padded, size_t length) INTERNAL(text_of);
char *string_of(const char *padded, size_t length) INTERNAL(string_of);
void give_string(char *padded, size_t length, const char *string) INTERNAL(give_string);
