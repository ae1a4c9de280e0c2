! What the Fortran guests share. Each checks its own results, and exits with 1 at the first wrong one.
module checks
  use, intrinsic :: iso_fortran_env, only: error_unit, int64, real64
  implicit none
contains
  subroutine check(holds, what)
    logical, intent(in) :: holds
    character(*), intent(in) :: what
    if (holds) return
    write (error_unit, '(2a)') 'wrong: ', what
    error stop 1
  end subroutine

  ! Takes about two nanoseconds a step, so that pauses land inside the construct around it.
  subroutine work(steps)
    integer, intent(in) :: steps
    integer(int64), volatile :: state
    integer :: step
    state = steps
    do step = 1, steps
      state = iand(state * 1664525 + 1013904223, 4294967295_int64)
    end do
  end subroutine

  ! An increment that loses updates unless it has exclusion.
  subroutine slowly_increment(counter)
    integer, volatile :: counter
    integer :: before
    before = counter
    call work(200)
    counter = before + 1
  end subroutine
end module
