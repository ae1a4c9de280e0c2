! Internal procedures as arguments: thousands at once, from other threads, and from C.
module work
  use iso_c_binding
  implicit none
  abstract interface
    integer function thunk()
    end function
  end interface
  interface
    subroutine qsort(array, count, size, compare) bind(c)
      import
      integer(c_int) :: array(*)
      integer(c_size_t), value :: count, size
      type(c_funptr), value :: compare
    end subroutine
  end interface
contains
  ! Knuth's test of whether each procedure finds the frame that it was made in.
  recursive integer function man_or_boy(start, x1, x2, x3, x4, x5) result(a)
    integer, intent(in) :: start
    procedure(thunk) :: x1, x2, x3, x4, x5
    integer :: k
    k = start
    if (k <= 0) then
      a = x4()
      a = a + x5()
    else
      a = b()
    end if
  contains
    recursive integer function b() result(r)
      k = k - 1
      r = man_or_boy(k + 0, b, x1, x2, x3, x4)
    end function
  end function

  integer function one(); one = 1; end function
  integer function minus_one(); minus_one = -1; end function
  integer function zero(); zero = 0; end function

  integer function on_all_threads(f) result(total)
    procedure(thunk) :: f
    integer :: i
    total = 0
    !$omp parallel do num_threads(4) reduction(+:total)
    do i = 1, 8
      total = total + f()
    end do
  end function

  recursive integer function first_when_sorted(direction) result(first)
    integer, intent(in) :: direction
    integer(c_int) :: values(3)
    values = [2, 3, 1]
    call qsort(values, 3_c_size_t, 4_c_size_t, c_funloc(compare))
    first = values(1)
  contains
    integer(c_int) function compare(a, b) bind(c)
      integer(c_int) :: a, b
      compare = direction * (a - b)
    end function
  end function

  recursive integer function eight_times(n)
    integer, intent(in) :: n
    procedure(thunk), pointer :: pointed
    pointed => get
    eight_times = on_all_threads(pointed)
  contains
    integer function get(); get = n; end function
  end function

  ! The frame's parameter comes before hidden lengths, and after those for a result.
  subroutine show(join, turn)
    character(6), external :: join
    complex(8), external :: turn
    print '(a,1x,i0)', join('ab', 'cde'), nint(aimag(turn((2d0, 0d0))))
  end subroutine

  subroutine with_hidden_parameters(glue, factor)
    character(*), intent(in) :: glue
    integer, intent(in) :: factor
    call show(join, turn)
  contains
    character(6) function join(left, right)
      character(*) :: left, right
      join = left // glue // right
    end function

    complex(8) function turn(z)
      complex(8) :: z
      turn = z * (0, 1) * factor
    end function
  end subroutine
end module

program closures
  use work
  implicit none
  integer :: i, total
  total = 0
  !$omp parallel do num_threads(4) reduction(+:total)
  do i = 1, 100
    total = total + first_when_sorted(merge(1, -1, mod(i, 2) == 0)) + man_or_boy(10, one, minus_one, minus_one, one, zero)
  end do
  print '(3(i0,1x))', man_or_boy(13, one, minus_one, minus_one, one, zero), eight_times(5), total
  call with_hidden_parameters('-', 4)
end program
