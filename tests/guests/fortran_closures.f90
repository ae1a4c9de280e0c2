! threads: 3
! Each thread calls internal procedures of many live frames, and counts in a threadprivate variable.
module nesting
  implicit none
  integer(8) :: calls = 1000
  !$omp threadprivate(calls)
  abstract interface
    integer function thunk()
    end function
  end interface
contains
  ! Adds up the numbers from 1 to `depth`, each of which a frame of its own holds.
  recursive integer function total(depth, below) result(answer)
    integer, intent(in) :: depth
    procedure(thunk) :: below
    if (depth == 0) then
      answer = below()
    else
      answer = total(depth - 1, with_mine)
    end if
  contains
    recursive integer function with_mine() result(so_far)
      calls = calls + 1
      so_far = below()
      so_far = so_far + depth
    end function
  end function

  integer function zero()
    zero = 0
  end function
end module

program closures
  use nesting
  implicit none
  integer, parameter :: depth = 500, rounds = 1000
  integer :: round
  !$omp parallel private(round)
  do round = 1, rounds
    if (total(depth, zero) /= depth * (depth + 1) / 2) error stop 'a procedure has found another frame'
  end do
  if (calls /= 1000 + depth * rounds) error stop 'a thread has lost its count'
  !$omp end parallel
  print '(i0)', calls
end program
