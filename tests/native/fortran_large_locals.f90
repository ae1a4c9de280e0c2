! Local and automatic arrays of many times the stack's size. gfortran's large locals are static, so they start as zero
! and keep their values.
! flags: -O0
! flags: -O2
program large_locals
  implicit none
  integer :: i
  do i = 1, 3
    call remembers(i)
  end do
  call automatic(5000000)
  do i = 1, 2000
    call in_a_block(20000 + i)
  end do
  call derived()
  print '(i0)', deep(40)
contains
  subroutine remembers(turn)
    integer, intent(in) :: turn
    integer :: table(6000000)
    table(turn * 1000000) = turn
    print '(3i2)', table(1000000), table(2000000), table(3000000)
  end subroutine

  subroutine automatic(n)
    integer, intent(in) :: n
    double precision :: work(n)
    work = 1
    print '(f12.1)', sum(work + work(n:1:-1))
  end subroutine

  subroutine in_a_block(n)
    integer, intent(in) :: n
    block
      real :: work(n)
      work(n) = n
      if (n == 22000) print '(f8.1)', work(n)
    end block
  end subroutine

  subroutine derived()
    type grid
      real :: cells(2000, 2000)
    end type
    type(grid) :: g
    g%cells = 2
    print '(f4.1)', maxval(g%cells)
  end subroutine

  ! Each call has its own, although the array is too large for the stack in a guest.
  recursive integer function deep(level) result(total)
    integer, intent(in) :: level
    integer :: own(20000)
    own = level
    total = 0
    if (level > 0) total = deep(level - 1)
    total = total + own(1) + own(20000)
  end function
end program
