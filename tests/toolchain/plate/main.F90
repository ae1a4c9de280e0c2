program plate
  use geometry
  use mpi
  !$ use omp_lib
  implicit none
  integer :: rank, ranks, threads = 0, error

  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks, error)
#ifdef _OPENMP
  threads = omp_get_max_threads()
#endif
  if (rank == 0) print '(i0, a, i0, a, i0)', ranks, ' ranks, ', threads, ' threads, area ', area(3, 4)
  call MPI_Finalize(error)
end program
