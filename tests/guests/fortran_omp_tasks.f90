! env: OMP_CANCELLATION=true
! memory: 96
! Tasks, their dependences and their groups, taskloops, and cancellation.
include 'checks.inc'

program tasks
  use checks
  use omp_lib
  implicit none
  integer :: round, bare_runs
  common /counts/ bare_runs
  do round = 0, 15
    !$omp parallel
    !$omp single
    call check(fibonacci(12) == 144, 'recursive tasks')
    call chain()
    call without_variables()
    call loops(round * 7)
    call detached()
    !$omp end single
    !$omp end parallel
    call cancellation()
  end do
  call loops_free_their_copies()
contains
  recursive integer function fibonacci(n) result(value)
    integer, intent(in) :: n
    integer :: left, right
    value = n
    if (n < 2) return
    !$omp task shared(left) final(n < 6) untied mergeable priority(1)
    left = fibonacci(n - 1)
    !$omp end task
    !$omp task shared(right) if (n > 4)
    right = fibonacci(n - 2)
    !$omp end task
    !$omp taskwait
    value = left + right
  end function

  subroutine chain()
    integer :: cells(0:20), i, turns
    integer, allocatable :: own(:)
    cells = 0
    turns = 0
    !$omp taskgroup
    do i = 1, 20
      own = [i, i]
      !$omp task shared(cells) firstprivate(own) depend(in: cells(i - 1)) depend(out: cells(i)) if (i /= 9)
      call work(2000)
      cells(i) = cells(i - 1) + sum(own)
      !$omp end task
      !$omp task shared(turns) depend(mutexinoutset: turns)
      call slowly_increment(turns)
      !$omp taskyield
      !$omp end task
    end do
    !$omp end taskgroup
    call check(cells(20) == 420 .and. turns == 20, 'dependences')
  end subroutine

  subroutine without_variables()
    bare_runs = 0
    !$omp task
    bare_runs = bare_runs + 1
    !$omp end task
    !$omp taskwait
    call check(bare_runs == 1, 'a task that captures nothing')
  end subroutine

  subroutine loops(n)
    integer, intent(in) :: n
    integer :: visits(-n:n), i, last
    integer, allocatable :: amount(:)
    visits = 0
    amount = [1, 10]
    last = 0
    !$omp taskloop shared(visits) firstprivate(amount) lastprivate(last) grainsize(4)
    do i = 1, n
      call work(500)
      visits(i) = visits(i) + amount(1)
      last = i
    end do
    !$omp taskloop shared(visits) firstprivate(amount) num_tasks(5) nogroup if (n /= 21)
    do i = n, -n, -3
      visits(i) = visits(i) + amount(2)
    end do
    !$omp taskwait
    call check(all(visits == [(merge(1, 0, i > 0) + merge(10, 0, mod(n - i, 3) == 0), i = -n, n)]), 'taskloop')
    call check(last == n, "a taskloop's lastprivate")
  end subroutine

  ! Together the copies would pass the job's memory limit.
  subroutine loops_free_their_copies()
    integer, allocatable :: large(:)
    integer :: i, j
    allocate (large(250000), source=3)
    do j = 1, 120
      !$omp taskloop firstprivate(large) num_tasks(1)
      do i = 1, 2
        call check(large(i * j) == 3, 'a large copy')
      end do
    end do
  end subroutine

  subroutine detached()
    integer(omp_event_handle_kind) :: event
    integer :: stage
    stage = 0
    !$omp task detach(event) depend(out: stage)
    call work(100)
    !$omp end task
    !$omp task shared(stage) depend(in: stage)
    call check(stage == 1, 'a detached task holds back those that depend on it')
    !$omp end task
    call work(20000)
    stage = 1
    call omp_fulfill_event(event)
    !$omp taskwait
  end subroutine

  subroutine cancellation()
    integer :: i, passed
    passed = 0
    !$omp parallel
    !$omp do schedule(dynamic)
    do i = 1, huge(i) - 1
      !$omp cancel do if (i == 50)
      !$omp cancellation point do
    end do
    !$omp single
    !$omp taskgroup
    !$omp task
    !$omp cancel taskgroup
    passed = 1
    !$omp end task
    !$omp end taskgroup
    !$omp end single
    !$omp cancel parallel if (omp_get_thread_num() == 1)
    !$omp barrier
    passed = 2
    !$omp end parallel
    call check(passed == 0, 'cancellation')
  end subroutine
end program
