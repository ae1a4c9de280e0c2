! ranks: 3
! The calls through `use mpi_f08`.
#define INCLUDE_MPI
#define USE_MPI use mpi_f08
#define SECTIONS
#define F08
#include "fortran_mpi_calls.inc"
