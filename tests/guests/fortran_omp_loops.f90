! env: OMP_SCHEDULE=guided,2
! Worksharing gives each iteration to one thread, under every schedule, and also when there are none.
include 'checks.inc'

program loops
  use checks
  use omp_lib
  implicit none
  integer, parameter :: most = 300
  integer :: visits(most), round
  visits = 0
  do round = 0, 24
    call schedules(round * round / 2)
    call nests(round)
    call in_order(round)
    call blocks()
    call whole_arrays(round * 10)
  end do
contains
  subroutine visit(i)
    integer, intent(in) :: i
    call work(300)
    visits(i) = visits(i) + 1
  end subroutine

  subroutine expect_visits(times, n, what)
    integer, intent(in) :: times, n
    character(*), intent(in) :: what
    call check(all(visits(:n) == times) .and. all(visits(n + 1:) == 0), what)
    visits = 0
  end subroutine

  subroutine schedules(n)
    integer, intent(in) :: n
    integer :: i, last, owners(n), chunk
    integer(int64) :: wide
    integer(2) :: short
    chunk = 3
    last = -1
    !$omp parallel
    !$omp do lastprivate(last)
    do i = 1, n
      call visit(i)
      last = 2 * i
    end do
    !$omp do schedule(static, chunk)
    do i = 1, n
      call visit(i)
      owners(i) = omp_get_thread_num()
    end do
    !$omp do schedule(dynamic)
    do i = n, 1, -1
      call visit(i)
    end do
    !$omp do schedule(nonmonotonic: guided, 4)
    do wide = 2_int64**40 + 7, 2_int64**40 + 7 * n, 7
      call visit(int((wide - 2_int64**40) / 7))
    end do
    !$omp do
    do wide = 1, n
      call visit(int(wide))
    end do
    !$omp do schedule(runtime)
    do short = 1, int(n, 2)
      call visit(int(short))
    end do
    !$omp do schedule(auto)
    do i = 1, n
      call visit(i)
    end do
    !$omp do simd schedule(simd: guided, 4)
    do i = 1, n
      visits(i) = visits(i) + 1
    end do
    !$omp do simd schedule(simd: runtime)
    do i = 1, n
      visits(i) = visits(i) + 1
    end do
    !$omp do simd schedule(simd: static, 4)
    do i = 1, n
      visits(i) = visits(i) + 1
    end do
    !$omp end do simd nowait
    !$omp end parallel
    call expect_visits(10, n, 'schedules')
    call check(n == 0 .or. last == 2 * n, 'lastprivate')
    call check(all(owners == [(mod((i - 1) / 3, omp_get_max_threads()), i = 1, n)]), 'static chunks')
  end subroutine

  subroutine nests(n)
    integer, intent(in) :: n
    integer :: i, j, step
    !$omp parallel do collapse(2) lastprivate(i, j) if (n /= 5)
    do i = 1, n
      do j = 20, 2, -2
        call visit(10 * (i - 1) + j / 2)
      end do
    end do
    call expect_visits(1, 10 * n, 'collapse')
    call check(n == 0 .or. (i == n + 1 .and. j == 0), 'the last values of collapsed loops')
    step = 0
    !$omp parallel do linear(step: 2)
    do i = 1, n
      call visit(step / 2 + 1)
      step = step + 2
    end do
    call expect_visits(1, n, 'linear')
  end subroutine

  subroutine in_order(n)
    integer, intent(in) :: n
    integer :: i, next
    next = 1
    !$omp parallel
    !$omp do ordered schedule(dynamic)
    do i = 1, n
      call work(500)
      !$omp ordered
      call check(next == i, 'ordered, dynamic')
      call slowly_increment(next)
      !$omp end ordered
    end do
    !$omp do ordered
    do i = n + 1, 2 * n
      !$omp ordered
      call check(next == i, 'ordered, static')
      call slowly_increment(next)
      !$omp end ordered
    end do
    !$omp end parallel
    call check(next == 2 * n + 1, 'ordered blocks')
  end subroutine

  subroutine blocks()
    integer :: last, word, team
    real(real64), allocatable :: list(:)
    !$omp parallel private(word, list) num_threads(3)
    !$omp sections lastprivate(last)
    call visit(1)
    !$omp section
    call visit(2)
    !$omp section
    call visit(3)
    last = 3
    !$omp end sections
    !$omp single
    call visit(4)
    word = 77
    list = [1.5_real64, 2.5_real64]
    !$omp end single copyprivate(word, list)
    call check(word == 77 .and. sum(list) == 4, 'copyprivate')
    !$omp master
    call visit(5)
    team = omp_get_num_threads()
    !$omp end master
    !$omp masked filter(2)
    if (omp_get_thread_num() == 2) call visit(6)
    !$omp end masked
    !$omp end parallel
    call expect_visits(1, 6, 'sections, single and masked')
    call check(last == 3 .and. team == 3, 'lastprivate of sections, and num_threads')
  end subroutine

  subroutine whole_arrays(n)
    integer, intent(in) :: n
    integer :: a(n), b(n), total, i
    a = [(i, i = 1, n)]
    !$omp parallel workshare
    b = 2 * a
    a = b(n:1:-1)
    where (a > n) a = 0
    forall (i = 1:n) b(i) = b(i) + 1
    total = sum(b)
    !$omp end parallel workshare
    call check(total == n * (n + 2), 'a sum in a workshare')
    call check(all(a == [(merge(0, 2 * i, 2 * i > n), i = n, 1, -1)]), 'assignments in a workshare')
  end subroutine
end program
