/* Fortran's PMPI_ names, which no profiler sees. */
#define CALL(name) PMPI_##name
#define SYMBOL(name) pmpi_##name##_
#include "calls.h"
