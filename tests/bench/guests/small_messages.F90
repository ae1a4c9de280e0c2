! The small operations of messages.c, through the binding that a macro names. The argument is how often to repeat them.
program messages
  use, intrinsic :: iso_fortran_env, only: int8, int64, real64
#if defined(F08)
  use mpi_f08
#elif defined(MODULE)
  use mpi
#endif
  implicit none
#if !defined(F08) && !defined(MODULE)
  include 'mpif.h'
#endif
  integer(int8) :: outgoing(8) = 1, incoming(8)
  integer :: rank, count, turn, ierror
  integer(int64) :: start
  real(real64) :: own, total
  character(20) :: argument
  call MPI_Init(ierror)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, ierror)
  call get_command_argument(1, argument)
  read (argument, *) count

  do turn = -count / 10, count - 1
    if (turn == 0) call system_clock(start)
    if (rank == 0) call MPI_Send(outgoing, 8, MPI_BYTE, 1, 0, MPI_COMM_WORLD, ierror)
    call MPI_Recv(incoming, 8, MPI_BYTE, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE, ierror)
    if (rank == 1) call MPI_Send(outgoing, 8, MPI_BYTE, 0, 0, MPI_COMM_WORLD, ierror)
  end do
  call report('8 B round trip')

  own = rank
  do turn = -count / 10, count - 1
    if (turn == 0) call system_clock(start)
    call MPI_Allreduce(own, total, 1, MPI_DOUBLE_PRECISION, MPI_SUM, MPI_COMM_WORLD, ierror)
  end do
  call report('allreduce')
  call MPI_Finalize(ierror)
contains
  subroutine report(name)
    character(*), intent(in) :: name
    integer(int64) :: now, rate
    call system_clock(now, rate)
    if (rank == 0) print '(a, 1x, f0.3)', name, (now - start) * (1e9_real64 / rate) / count
  end subroutine
end program
