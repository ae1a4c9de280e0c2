! ranks: 3
! The calls through `use mpi`.
#define INCLUDE_MPI
#define USE_MPI use mpi
#define SECTIONS
#include "fortran_mpi_calls.inc"
