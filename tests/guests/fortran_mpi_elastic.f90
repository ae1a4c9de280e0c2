! ranks: 3
! resize: yes
! A ring of cells, divided among however many ranks there are. Each of the three bindings does a part of the work.
include 'checks.inc'

module ring
  use checks
  implicit none
  integer, parameter :: length = 420, steps = 300
  integer :: cells(length), step = 0, rank, ranks
contains
  subroutine advance(values, before)
    integer, intent(inout) :: values(:)
    integer, value :: before
    values = modulo(3 * values + eoshift(values, -1, before), 1000003)
  end subroutine

  subroutine start(is_joining)
    include 'mpif.h'
    logical, intent(out) :: is_joining
    integer :: status, ierror
    call MPI_Init_adapt(status, ierror)
    is_joining = status == MPI_ADAPT_STATUS_JOINING
  end subroutine

  logical function must_adapt()
    use mpi
    integer :: pending, status, info, ierror
    call MPI_Probe_adapt(pending, status, info, ierror)
    must_adapt = pending == MPI_ADAPT_TRUE
  end function

  subroutine locate()
    use mpi_f08
    call MPI_Comm_rank(MPI_COMM_WORLD, rank)
    call MPI_Comm_size(MPI_COMM_WORLD, ranks)
  end subroutine

  subroutine collect()
    use mpi_f08
    call MPI_Allgather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, cells, length / ranks, MPI_INTEGER, MPI_COMM_WORLD)
  end subroutine

  subroutine adapt(is_joining)
    use mpi_f08
    logical, intent(in) :: is_joining
    type(MPI_Comm) :: bridge, new_world
    integer :: staying, leaving, joining
    call MPI_Comm_adapt_begin(bridge, new_world, staying, leaving, joining)
    call check((bridge /= MPI_COMM_NULL) .eqv. (joining > 0), 'the bridge')
    if (.not. is_joining) call collect()
    if (bridge /= MPI_COMM_NULL) call MPI_Comm_free(bridge)
    if (new_world /= MPI_COMM_NULL) then
      call MPI_Bcast(step, 1, MPI_INTEGER, 0, new_world)
      call MPI_Bcast(cells, length, MPI_INTEGER, 0, new_world)
      call MPI_Comm_free(new_world)
    end if
    call MPI_Comm_adapt_commit()
    call locate()
    call check(ranks == staying + joining, 'the new world')
  end subroutine
end module

program elastic
  use ring
  use mpi_f08
  implicit none
  integer :: expected(length), i, first, last, before
  logical :: is_joining
  cells = [(i, i = 1, length)]
  expected = cells
  call start(is_joining)
  call locate()
  if (is_joining) call adapt(.true.)
  do while (step < steps)
    first = rank * (length / ranks) + 1
    last = first + length / ranks - 1
    call MPI_Sendrecv(cells(last), 1, MPI_INTEGER, modulo(rank + 1, ranks), 0, before, 1, MPI_INTEGER, &
                      modulo(rank - 1, ranks), 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE)
    call advance(cells(first:last), before)
    call work(20000)
    step = step + 1
    ! A change that comes after the last probe must not keep the job from ending.
    if (step > steps - 60) cycle
    if (must_adapt()) call adapt(.false.)
  end do
  call collect()
  do i = 1, steps
    call advance(expected, expected(length))
  end do
  call check(all(cells == expected), 'the cells')
  call MPI_Finalize()
end program
