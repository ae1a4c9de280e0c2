/* Fortran's MPI_ names. They call C's, so a profiler that is written in C sees them. */
#define CALL(name) MPI_##name
#define SYMBOL(name) mpi_##name##_
#include "calls.h"
