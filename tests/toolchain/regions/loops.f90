! Each `parallel` directive is followed by its verdict: `yes`, or `no` and words of the reason.
module parts
  use omp_lib
  implicit none
  type :: tally
    integer :: count = 0
  end type
  type :: resource
    integer :: handle
  contains
    final :: release
  end type
  real(8) :: table(100), total
  integer :: scratch, shadow
  common /work/ shadow
  !$omp threadprivate(scratch, /work/)
contains
  recursive integer function fibonacci(n) result(value)
    integer, intent(in) :: n
    value = n
    if (n > 1) value = fibonacci(n - 1) + fibonacci(n - 2)
  end function

  integer function who()
    who = omp_get_thread_num()
  end function

  integer function counted()
    integer, save :: calls = 0
    !$omp threadprivate(calls)
    calls = calls + 1
    counted = calls
  end function

  subroutine add(value)
    real(8), intent(in) :: value
    integer, save :: calls = 0
    !$omp critical
    calls = calls + 1
    total = total + value
    !$omp end critical
  end subroutine

  subroutine bump(counter)
    integer :: counter
    counter = counter + 1
  end subroutine

  subroutine release(it)
    type(resource), intent(inout) :: it
    table(omp_get_thread_num() + 1) = it%handle
  end subroutine

  subroutine orphan()
    integer :: j
    !$omp do
    do j = 1, 3
      table(j) = j
    end do
  end subroutine
end module

subroutine shapes(a, n)
  use parts
  implicit none
  integer :: n, i, j, k
  real(8) :: a(n), t
  !$omp parallel do ! yes
  do i = 1, n
    a(i) = i
  end do
  !$omp parallel do simd schedule(guided, 3) if (n > 10) proc_bind(close) ! yes
  do i = 1, n
    a(i) = i
  end do
  !$omp parallel do collapse(2) schedule(static, 7) default(none) shared(a, n) ! yes
  do i = 1, 10
    do j = 1, n / 10
      a(10 * j - i + 1) = i
    end do
  end do
  !$omp parallel sections
  a(1) = 1 ! yes
  !$omp section
  a(2) = 2
  !$omp end parallel sections
  !$omp parallel sections
  a(1) = omp_get_thread_num() ! no: asks about its team
  !$omp end parallel sections
  !$omp parallel private(t) ! yes
  t = sqrt(1.0d0 * n)
  !$omp do
  do i = 1, n
    a(i) = t
  end do
  !$omp end parallel
  !$omp parallel ! no: does more than its loop, in line 102
  !$omp do
  do i = 1, n
    a(i) = i
  end do
  !$omp atomic
  total = total + 1
  !$omp end parallel
  !$omp parallel ! no: does more than its loop
  print *, 'here'
  !$omp do
  do i = 1, n
    a(i) = i
  end do
  !$omp end parallel
  !$omp parallel reduction(+: k) ! no: does more than its loop
  k = k + 1
  !$omp do
  do i = 1, n
    a(i) = i
  end do
  !$omp end parallel
  !$omp parallel reduction(+: k) ! no: does more than its loop
  !$omp do reduction(+: a) private(t)
  do i = 1, n
    a(i) = a(i) + 1
  end do
  k = k + 1
  !$omp end parallel
  !$omp parallel ! no: exactly once
  do k = 1, 3
    !$omp do
    do i = 1, n
      a(i) = a(i) + k
    end do
  end do
  !$omp end parallel
  !$omp parallel ! no: exactly once
  if (a(1) > 0) then
    !$omp do
    do i = 2, n
      a(i) = i
    end do
  end if
  !$omp end parallel
  !$omp parallel ! no: exactly one worksharing loop
  call orphan()
  !$omp end parallel
  !$omp parallel do num_threads(2) ! no: num_threads
  do i = 1, n
    a(i) = i
  end do
  !$omp parallel do ordered ! no: ordered
  do i = 1, n
    a(i) = i
  end do
  !$omp parallel do copyin(scratch) ! no: `scratch`
  do i = 1, n
    a(i) = i
  end do
  !$omp parallel do linear(k) ! no: `linear`
  do i = 1, n
    a(i) = k
    k = k + 1
  end do
  !$omp teams
  !$omp distribute parallel do schedule(dynamic) ! no: other teams
  do i = 1, n
    a(i) = i
  end do
  !$omp end teams
end subroutine

subroutine copies(a, n, scale, list, target)
  use parts
  implicit none
  integer :: n, i, count, fixed(4), last
  real(8) :: a(n), scale, sum, t, row(n)
  real(8), allocatable :: list(:)
  real(8), pointer :: target(:)
  integer, target :: aliased
  integer, pointer :: alias
  character(9) :: word
  type(tally) :: own
  !$omp parallel do firstprivate(scale, fixed, list, target, word) private(t, row) ! yes
  do i = 1, n
    row = a
    t = scale * fixed(2) + list(i) + row(i) + len_trim(word)
    target(i) = t
  end do
  !$omp parallel do reduction(+: sum, fixed, list, row) lastprivate(last, i) schedule(runtime) ! yes
  do i = 1, n
    sum = sum + 1
    fixed = fixed + 1
    list(i) = list(i) + 1
    row(i) = row(i) + 1
    last = i
  end do
  !$omp parallel do firstprivate(count) ! no: changes a firstprivate variable, or a private one with an initial state, in line 197
  do i = 1, n
    count = count + 1
    a(i) = count
  end do
  !$omp parallel do firstprivate(fixed) schedule(dynamic) ! no: changes a firstprivate
  do i = 1, n
    fixed(2) = fixed(2) + 1
  end do
  !$omp parallel do firstprivate(list) ! no: changes a firstprivate
  do i = 1, n
    list(1) = list(1) + 1
  end do
  !$omp parallel do firstprivate(row) ! no: a firstprivate
  do i = 1, n
    row = row(n:1:-1)
  end do
  !$omp parallel do firstprivate(target) ! no: changes a firstprivate
  do i = 1, n
    target => target(2:)
  end do
  !$omp parallel do firstprivate(word) ! no: a firstprivate
  do i = 1, n
    write (word(2:), '(a)') word(1:1)
  end do
  !$omp parallel do firstprivate(count) ! no: may change a firstprivate
  do i = 1, n
    call bump(count)
  end do
  !$omp parallel do firstprivate(aliased) private(alias) ! no: changes a firstprivate
  do i = 1, n
    alias => aliased
    alias = alias + 1
  end do
  !$omp parallel do private(own) ! no: derived type
  do i = 1, n
    own%count = own%count + 1
    a(i) = own%count
  end do
  !$omp parallel private(count) ! no: a private one with an initial state
  count = 0
  !$omp do
  do i = 1, n
    count = count + 1
    a(i) = count
  end do
  !$omp end parallel
  !$omp parallel do firstprivate(last) lastprivate(last) ! no: both firstprivate and lastprivate
  do i = 1, n
    a(i) = last
  end do
  !$omp parallel private(t) ! no: reads a variable that it reduces into
  t = sum
  !$omp do reduction(+: sum)
  do i = 1, n
    sum = sum + t
  end do
  !$omp end parallel
end subroutine

subroutine calls(a, n, callback, resources)
  use parts
  implicit none
  integer :: n, i
  real(8) :: a(:)
  real(8), external :: callback, elsewhere
  type(resource) :: resources(:)
  integer(omp_lock_kind) :: lock
  !$omp parallel do ! yes
  do i = 1, n
    block
      real(8), allocatable :: own(:)
      character(20) :: word
      allocate (own(i), source=omp_get_wtime())
      own = own + fibonacci(i) + sin(a(i)) + abs(exp(cmplx(0, i, 8))) + inner(i)
      write (word, '(i0)') i
      if (i < 0) print *, trim(word), own
      if (i < 0) error stop 'omp_get_thread_num'
      call omp_set_lock(lock)
      call add(maxval(own))
      call omp_unset_lock(lock)
    end block
  end do
  !$omp parallel do ! no: it asks about its team with `omp_get_num_threads`
  do i = 1, n
    a(i) = omp_get_num_threads()
  end do
  !$omp parallel do ! no: it reaches `who`, which asks about its team
  do i = 1, n
    a(i) = who()
  end do
  !$omp parallel do ! no: variable `scratch`
  do i = 1, n
    a(i) = scratch
  end do
  !$omp parallel do ! no: variable `work`
  do i = 1, n
    a(i) = shadow
  end do
  !$omp parallel do ! no: `counted`, which uses the threadprivate or thread-local variable `calls`
  do i = 1, n
    a(i) = counted()
  end do
  !$omp parallel do ! no: calls `elsewhere`
  do i = 1, n
    a(i) = elsewhere(i)
  end do
  !$omp parallel do ! no: through a pointer
  do i = 1, n
    a(i) = callback(i)
  end do
  !$omp parallel do ! no: derived type
  do i = 2, n
    resources(i) = resources(1)
  end do
  !$omp parallel do ! no: `orphan`, which has a
  do i = 1, n
    call orphan()
  end do
  !$omp parallel do ! no: uses tasks
  do i = 1, n
    !$omp task
    a(i) = i
    !$omp end task
  end do
  !$omp parallel do ! no: cancellation
  do i = 1, n
    !$omp cancel do if (a(i) < 0)
  end do
contains
  integer function inner(j)
    integer, intent(in) :: j
    inner = j + n
  end function
end subroutine
