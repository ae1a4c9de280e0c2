! Reductions, atomics, critical sections and locks lose no update.
include 'checks.inc'

program combining
  use checks
  use omp_lib
  implicit none
  integer, parameter :: n = 200
  integer :: round
  do round = 1, 10
    call reductions(round)
    call atomics()
    call exclusion()
  end do
contains
  subroutine reductions(width)
    integer, intent(in) :: width
    integer :: i, highest, bits, fixed(4), sized(width), merged
    integer(int64) :: power
    real(real64) :: lowest
    real(real64), allocatable :: grid(:, :)
    complex(real64) :: z
    logical :: any_seventh, all_positive
    !$omp declare reduction(either : integer : omp_out = ior(omp_out, omp_in)) initializer(omp_priv = 0)
    allocate (grid(-1:0, width), source=1.0_real64)
    highest = 0; bits = 0; fixed = 1; sized = 0; merged = 1024; power = 1; lowest = 9; z = 1
    any_seventh = .false.; all_positive = .true.
    !$omp parallel do reduction(+: fixed, sized, grid, z) reduction(max: highest) reduction(min: lowest) &
    !$omp   reduction(*: power) reduction(ieor: bits) reduction(.or.: any_seventh) reduction(.and.: all_positive)
    do i = 1, n
      call work(500)
      fixed(mod(i, 4) + 1) = fixed(mod(i, 4) + 1) + 1
      sized = sized + 1
      grid(0, :) = grid(0, :) + i
      z = z + cmplx(1, i, real64)
      highest = max(highest, i)
      lowest = min(lowest, 1.0_real64 * i)
      if (mod(i, 5) == 0) power = power * 2
      bits = ieor(bits, i)
      any_seventh = any_seventh .or. i == 7
      all_positive = all_positive .and. i > 0
    end do
    call check(all(fixed == 1 + n / 4) .and. all(sized == n), 'arrays')
    call check(all(grid(-1, :) == 1) .and. all(grid(0, :) == 1 + n * (n + 1) / 2), 'an allocatable')
    call check(z == cmplx(1 + n, n * (n + 1) / 2, real64), 'a complex sum')
    call check(highest == n .and. lowest == 1 .and. power == 2_int64**40 .and. bits == n, 'numbers')
    call check(any_seventh .and. all_positive, 'logicals')
    !$omp parallel reduction(either: merged)
    merged = ior(merged, 2**omp_get_thread_num())
    !$omp end parallel
    call check(merged == 1023 + 2**omp_get_max_threads(), 'a declared reduction')
  end subroutine

  subroutine atomics()
    integer :: i, ticket, tickets, taken(n)
    real(real64) :: total, highest
    complex :: small
    complex(real64) :: large, seen
    tickets = 0; taken = 0; total = 0; highest = 0; small = 0
    !$omp atomic write
    large = (0.0_real64, 0.0_real64)
    !$omp parallel do private(ticket, seen)
    do i = 1, n
      call work(500)
      !$omp atomic capture
      tickets = tickets + 1
      ticket = tickets
      !$omp end atomic
      taken(ticket) = taken(ticket) + 1
      !$omp atomic
      total = total + i
      !$omp atomic
      highest = max(highest, 1.0_real64 * i)
      !$omp atomic
      small = small + (1.0, 2.0)
      !$omp atomic
      large = large + (1.0_real64, 2.0_real64)
      !$omp atomic read
      seen = large
      call check(seen%im == 2 * seen%re, 'a complex number is read whole')
    end do
    call check(all(taken == 1) .and. total == n * (n + 1) / 2 .and. highest == n, 'atomic updates')
    call check(small == cmplx(n, 2 * n) .and. large == cmplx(n, 2 * n, real64), 'complex atomic updates')
  end subroutine

  subroutine exclusion()
    integer :: i, counters(4)
    ! The words around each lock must stay as they are.
    integer(omp_lock_kind) :: simple(3)
    integer(omp_nest_lock_kind) :: nested(3)
    counters = 0; simple = -1; nested = -1
    call omp_init_lock(simple(2))
    call omp_init_nest_lock(nested(2))
    !$omp parallel do schedule(dynamic)
    do i = 1, n
      !$omp critical
      call slowly_increment(counters(1))
      !$omp end critical
      !$omp critical (named) hint(omp_sync_hint_contended)
      call slowly_increment(counters(2))
      !$omp end critical (named)
      if (.not. omp_test_lock(simple(2))) call omp_set_lock(simple(2))
      call slowly_increment(counters(3))
      call omp_unset_lock(simple(2))
      call omp_set_nest_lock(nested(2))
      call check(omp_test_nest_lock(nested(2)) == 2, 'the depth of a nested lock')
      call omp_unset_nest_lock(nested(2))
      call slowly_increment(counters(4))
      call omp_unset_nest_lock(nested(2))
    end do
    call omp_destroy_lock(simple(2))
    call omp_destroy_nest_lock(nested(2))
    call check(all(counters == n), 'exclusion')
    call check(all(simple(::2) == -1) .and. all(nested(::2) == -1), 'the sizes of locks')
  end subroutine
end program
