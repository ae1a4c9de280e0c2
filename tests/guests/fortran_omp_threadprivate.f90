! Each thread keeps its own module variables, COMMON blocks and saved variables from region to region.
include 'checks.inc'

module scratch
  implicit none
  type :: settings
    integer :: seed = 5
    real :: weights(3) = 0.5
  end type
  integer :: number = -1
  integer, allocatable :: list(:)
  integer, pointer :: chosen => null()
  type(settings) :: own
  !$omp threadprivate(number, list, chosen, own)
end module

integer function count_calls()
  implicit none
  integer, save :: calls = 100
  !$omp threadprivate(calls)
  calls = calls + 1
  count_calls = calls
end function

subroutine add_to_block(amount)
  implicit none
  integer :: amount, words(9)
  common /block/ words
  !$omp threadprivate(/block/)
  words = words + amount
end subroutine

program threads
  use checks
  use omp_lib
  use scratch
  implicit none
  integer :: head, tail(8), extra, round, me
  integer, target :: places(0:63)
  integer, external :: count_calls
  common /block/ head, tail
  common /other/ extra
  !$omp threadprivate(/block/, /other/)

  !$omp parallel private(me)
  me = omp_get_thread_num()
  call check(number == -1 .and. own%seed == 5 .and. all(own%weights == 0.5), 'initial values')
  call check(.not. allocated(list) .and. .not. associated(chosen), 'initial states')
  number = me
  chosen => places(me)
  !$omp end parallel

  do round = 1, 40
    head = round
    extra = 3 * round
    tail = 2 * round
    list = [(round, me = 1, 5)]
    own%seed = round
    !$omp parallel private(me) copyin(list, /block/, /other/, own)
    me = omp_get_thread_num()
    call add_to_block(me)
    list = list + me
    call work(20000)
    !$omp barrier
    call check(head == round + me .and. all(tail == 2 * round + me), 'a COMMON block')
    call check(extra == 3 * round, 'a block that follows another in copyin')
    call check(size(list) == 5 .and. all(list == round + me), 'an allocatable')
    call check(own%seed == round .and. associated(chosen, places(me)), 'a derived type, and a pointer')
    call check(count_calls() == 100 + round, 'a saved variable')
    call check(inner_number() == me, 'an internal procedure')
    !$omp single
    head = -round
    !$omp end single copyprivate(/block/)
    call check(head == -round, 'copyprivate')
    !$omp end parallel
    call check(number == 0 .and. all(list == round), "the first thread's copies")
  end do
contains
  integer function inner_number()
    inner_number = number
  end function
end program
