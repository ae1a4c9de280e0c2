subroutine count_calls(calls)
  integer :: calls
  integer, save :: so_far = 0
  !$omp threadprivate(so_far)
  so_far = so_far + 1
  calls = so_far
end subroutine

program private
  use counters
  implicit none
  integer :: first, rest(100), sums(5), calls, tasks
  common /block/ first, rest
  !$omp threadprivate(/block/)
  sums = 0
  tasks = 0
  counter = 100
  !$omp parallel num_threads(4) private(calls) reduction(+:sums)
  allocate (own(3), source=2)
  rest = 1
  call count_calls(calls)
  call count_calls(calls)
  sums(1:3) = [counter, first, calls]
  !$omp task
  call count_calls(calls)
  !$omp end task
  !$omp task shared(tasks)
  !$omp atomic
  tasks = tasks + 1
  !$omp end task
  !$omp end parallel
  !$omp parallel num_threads(4) copyin(counter) reduction(+:sums)
  sums(4:5) = [counter, sum(own) + sum(rest)]
  !$omp end parallel
  print '(6(i0,1x))', sums, tasks
end program
