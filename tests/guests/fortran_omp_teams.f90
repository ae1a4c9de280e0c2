! threads: 6
! A league shares its loops among its teams and their threads, and target regions run on the host.
include 'checks.inc'

program league
  use checks
  use omp_lib
  implicit none
  integer :: round
  do round = 0, 14
    call distribute(round * round)
    call on_target(round * 10)
  end do
contains
  subroutine distribute(n)
    integer, intent(in) :: n
    integer :: visits(n), teams(n), i, total
    visits = 0
    total = 0
    !$omp teams distribute num_teams(3) dist_schedule(static, 4)
    do i = 1, n
      call add_one(visits(i))
      teams(i) = omp_get_team_num()
    end do
    call check(all(teams == [(mod((i - 1) / 4, 3), i = 1, n)]), 'dist_schedule')
    !$omp teams distribute parallel do num_teams(3) thread_limit(2) reduction(+: total)
    do i = 1, n
      call add_one(visits(i))
      total = total + i
    end do
    call check(all(visits == 2) .and. total == n * (n + 1) / 2, 'distribute parallel do')
    !$omp teams distribute parallel do num_teams(3) schedule(dynamic, 2)
    do i = 1, n
      call add_one(visits(i))
    end do
    !$omp teams distribute parallel do num_teams(2) schedule(static, 2)
    do i = n, 1, -1
      call add_one(visits(i))
    end do
    call check(all(visits == 4), 'distribute parallel do, with a schedule')
    !$omp teams distribute parallel do num_teams(3) dist_schedule(static)
    do i = 1, n
      call add_one(visits(i))
    end do
    !$omp teams distribute parallel do num_teams(2) dist_schedule(static, 5) schedule(static, 2)
    do i = 1, n
      call add_one(visits(i))
    end do
    call check(all(visits == 6), 'distribute parallel do, with a dist_schedule')
  end subroutine

  subroutine add_one(counter)
    integer :: counter
    call work(500)
    !$omp atomic
    counter = counter + 1
  end subroutine

  subroutine on_target(n)
    integer, intent(in) :: n
    integer, allocatable :: a(:)
    integer :: i, total
    logical :: is_host
    allocate (a(n), source=1)
    total = 0
    !$omp target data map(tofrom: a)
    !$omp target teams distribute parallel do simd
    do i = 1, n
      a(i) = a(i) + i
    end do
    !$omp target update from(a)
    !$omp target map(tofrom: total) map(from: is_host) nowait depend(inout: total)
    total = sum(a)
    is_host = omp_is_initial_device()
    !$omp end target
    !$omp taskwait
    !$omp end target data
    call check(total == n * (n + 3) / 2 .and. is_host, 'target')
  end subroutine
end program
