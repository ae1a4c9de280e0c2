! elastic
! env: OMP_SCHEDULE=static,5
! redividable: 6
! Loops that are re-divided as cores come and go keep their reductions and lastprivate values.
include 'checks.inc'

program elastic
  use checks
  implicit none
  integer, parameter :: most = 20000
  integer :: visits(most), round, n, i
  integer(int64) :: expected
  visits = 0
  ! Many short runs come first, so that the long ones follow timings that said not to slice.
  do round = 0, 41
    n = merge(round * 8, most, round < 40)
    expected = sum([(scramble(i), i = 1, n)])
    call loops(n, expected)
    call check(all(visits(:n) == 5) .and. all(visits(n + 1:) == 0), 'each iteration runs once')
    visits = 0
    call sections()
  end do
contains
  pure integer(int64) function scramble(seed) result(value)
    integer, intent(in) :: seed
    integer :: step
    value = seed
    do step = 1, 100
      value = iand(ieor(value, ishft(value, -13)) * 1664525 + 1, 4294967295_int64)
    end do
  end function

  subroutine loops(n, expected)
    integer, intent(in) :: n
    integer(int64), intent(in) :: expected
    integer(int64) :: total, last, wide, buckets(4), pair(2)
    integer(int64), allocatable :: weights(:)
    integer :: i
    total = 7; buckets = 0; last = 0
    weights = [1, 1]
    !$omp parallel do reduction(+: total, buckets) lastprivate(last)
    do i = 1, n
      last = scramble(i)
      total = total + last
      buckets(mod(i, 4) + 1) = buckets(mod(i, 4) + 1) + 1
      visits(i) = visits(i) + 1
    end do
    call check(total == 7 + expected .and. all(buckets == n / 4), 'reductions')
    call check(n == 0 .or. last == scramble(n), 'lastprivate')
    !$omp parallel do schedule(static, 3) reduction(+: total) firstprivate(weights) private(pair)
    do i = n, 1, -1
      pair(1) = scramble(i)
      pair(2) = weights(mod(i, 2) + 1)
      total = total + pair(1) * pair(2)
      visits(i) = visits(i) + 1
    end do
    !$omp parallel do schedule(dynamic) reduction(+: total)
    do wide = 1, n
      total = total + scramble(int(wide))
      visits(wide) = visits(wide) + 1
    end do
    !$omp parallel do schedule(runtime) reduction(+: total) if (n /= 16)
    do i = 1, n
      total = total + scramble(i)
      visits(i) = visits(i) + 1
    end do
    !$omp parallel reduction(+: total)
    !$omp do schedule(guided)
    do i = 1, n
      total = total + scramble(i)
      visits(i) = visits(i) + 1
    end do
    !$omp end do nowait
    !$omp end parallel
    call check(total == 7 + 5 * expected, 'sums under each schedule')
  end subroutine

  subroutine sections()
    integer(int64) :: total
    integer :: last
    total = 0
    !$omp parallel sections reduction(+: total) lastprivate(last)
    total = total + scramble(1)
    !$omp section
    total = total + scramble(2)
    last = 2
    !$omp end parallel sections
    call check(total == scramble(1) + scramble(2) .and. last == 2, 'sections')
  end subroutine
end program
