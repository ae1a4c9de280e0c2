! Arguments, clocks and endings, by the standard's procedures and by gfortran's extensions.
! arguments: stop
! arguments: code second
! arguments: exit
program process
  implicit none
  character(len=32) :: word, old_word
  integer :: length, status, values(8), parts(13), seeds, today(3)
  integer(8) :: before, after, rate
  real :: seconds, times(2), x(1000), again(1000)
  integer, allocatable :: seed(:)

  call get_command_argument(command_argument_count(), word, length)
  call getarg(iargc(), old_word)
  print '(a, 1x, a, i2)', trim(word), trim(old_word), length
  call get_environment_variable('NOT_SET', word, status=status)
  call getenv('NOT_SET', old_word)
  print '(2i2)', status, len_trim(old_word)

  call system_clock(before, rate)
  call sleep(0)
  call cpu_time(seconds)
  call date_and_time(values=values)
  call idate(today)
  call system_clock(after)
  print '(*(l2))', after >= before, rate >= 1000000, seconds >= 0, values(1) > 2020, today(3) >= values(1)
  call etime(times, seconds)
  print '(l2)', seconds >= 0
  call dtime(times, seconds)
  print '(l2)', seconds >= 0

  call random_seed(size=seeds)
  allocate (seed(seeds))
  call random_seed(get=seed)
  call random_number(x)
  call random_seed(put=seed)
  call random_number(again)
  print '(*(l2))', all(x == again), all(x >= 0 .and. x < 1), abs(sum(x) - 500) < 100
  call srand(2025)
  print '(3(1x, i0))', irand(0), irand(0), irand(0)
  call gmtime(86400 * 365, parts)
  print '(9i3)', parts(1:9)

  open (10, file='old')
  write (10, '(a)') 'twelve bytes'
  call flush(10)
  close (10)
  call rename('old', 'new')
  call stat('new  ', parts, status)
  print '(2i3, o4)', status, parts(8), iand(parts(3), int(o'644'))
  call unlink('new')
  call stat('new', parts, status)
  print '(i2, l2)', status, isatty_of_file()
  call qsort(x)
  print '(3f9.4)', DGamma(4d0), besj0(1.0), realpart(zsqrt((-3d0, 4d0)))

  write (*, '(a)', advance='no') 'the last line'
  write (*, '(a)') ' is whole'
  call get_command_argument(1, word)
  if (word == 'code') stop 7, quiet=.true.
  if (word == 'exit') call exit(9)
  stop
contains
  logical function isatty_of_file()
    logical :: isatty
    open (11, status='scratch')
    isatty_of_file = isatty(11)
  end function
end program

! Flang's library has one of this name too.
subroutine qsort(x)
  real :: x(*)
  print '(a)', 'our own'
end subroutine
