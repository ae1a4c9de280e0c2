/* What the library offers to the Fortran bindings, which are in guest-sdk/fortran/mpi. */
#pragma once

#include "library.h"

/* conversions.c. The COMMON block that holds Fortran's MPI_STATUS_IGNORE and MPI_STATUSES_IGNORE. */
extern MPI_Fint ignored_statuses[2][MPI_F_STATUS_SIZE] __asm__("rove_mpi_ignored_");
static inline bool is_ignored(const void *status) {
    return (uintptr_t)status - (uintptr_t)ignored_statuses < sizeof ignored_statuses;
}

/* attributes.c. C sees an attribute that Fortran has set as a pointer to its number. Fortran sees one that C has
 * set as the number of its address. */
/* The key's callbacks get and give values as Fortran sees them. `closure` is freed with the key. */
void mark_fortran_key(int key, void *closure) INTERNAL(mark_fortran_key);
void mark_fortran_attribute(int handle, int key) INTERNAL(mark_fortran_attribute);
/* Takes the value that C sees. */
MPI_Aint attribute_in_fortran(int handle, int key, void *value) INTERNAL(attribute_in_fortran);

/* The bindings define this one, so it is null in a program without Fortran. It is called before the job is ended. */
__attribute__((weak)) void flush_fortran_units(void) INTERNAL(flush_fortran_units);
