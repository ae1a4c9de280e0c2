! ranks: 3
! The calls through mpif.h.
#define INCLUDE_MPI include 'mpif.h'
#define USE_MPI
#include "fortran_mpi_calls.inc"
