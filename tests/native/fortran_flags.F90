! The flags that change what a program computes.
! flags: -DNAME=3 -fdefault-real-8
! flags: -DNAME=4 -fdefault-real-8 -fdefault-double-8 -fdefault-integer-8 -fbackslash -fconvert=big-endian
! flags: -O2 -DNAME=5 -DZERO -finit-local-zero -ffree-line-length-none -fno-range-check -Wall -Wno-unused -std=gnu
! flags: -DNAME=6 -DKEEP -fno-automatic -fno-underscoring -g3 -pipe -fbacktrace
program flags
  implicit none
  integer(1) :: bytes(12)
  integer :: i
  print '(*(i3))', NAME, kind(1), kind(1.0), kind(1d0), kind(.true.), len('a\tb')
  print '(f36.32)', 1d0 / 3 + 0.5
  open (10, file='record', form='unformatted')
  write (10) 1_4
  close (10)
  open (10, file='record', access='stream')
  read (10) bytes
  close (10, status='delete')
  print '(12i2)', bytes
  do i = 1, 3
    call dirty(100)
    call counts(i, 100)
  end do
end program

subroutine dirty(n)
  integer :: n
  integer, volatile :: fixed(100), automatic(n)
  fixed = -1
  automatic = -1
end subroutine

subroutine counts(turn, n)
  integer :: turn, n, calls, fixed(100), automatic(n)
  real :: x
  logical :: is_set
#ifdef KEEP
  if (turn == 1) calls = 0
  calls = calls + 1
  print '(i2)', calls
#elif defined ZERO
  print '(3i2, f4.1, l2)', calls, count(fixed /= 0), count(automatic /= 0), x, is_set
  calls = turn
#endif
end subroutine
