! Calls in both directions, by BIND(C) and by the older convention.
! flags: -O0 fortran_with_c.part.c
! flags: -O2 fortran_with_c.part.c
module mixed
  use iso_c_binding
  implicit none
  type, bind(c) :: pair
    real(c_double) :: x, y
  end type
  type, bind(c) :: record
    integer(c_int) :: id
    character(kind=c_char) :: tag
    real(c_float) :: weights(5)
  end type
  integer(c_int), bind(c, name='shared_count') :: count = 4
  interface
    type(pair) function swapped(p, scale) bind(c)
      import
      type(pair), value :: p
      integer(c_int8_t), value :: scale
    end function
    real(c_float) function weigh(r) bind(c)
      import
      type(record), value :: r
    end function
    complex(c_double_complex) function turned(z, by) bind(c)
      import
      complex(c_double_complex), value :: z
      complex(c_float_complex), value :: by
    end function
    subroutine show_section(array, text) bind(c)
      import
      integer(c_int), intent(in) :: array(:, :)
      character(len=*, kind=c_char), intent(in) :: text
    end subroutine
    subroutine sort(base, count, size, compare) bind(c, name='qsort')
      import
      type(c_ptr), value :: base
      integer(c_size_t), value :: count, size
      type(c_funptr), value :: compare
    end subroutine
  end interface
contains
  integer(c_int) function descending(a, b) bind(c)
    integer(c_int), intent(in) :: a, b
    descending = b - a
  end function
end module

program with_c
  use mixed
  implicit none
  integer(c_int), target :: numbers(4) = [3, 9, 1, 5], table(4, 3)
  integer :: i, first
  double precision :: second
  common /block/ second, first

  print '(2f5.1)', swapped(pair(1, 2), -3_c_int8_t)
  print '(f5.1)', weigh(record(2, 'x', [1, 2, 3, 4, 5]))
  print '(2f5.1)', turned((1d0, 2d0), (0.0, 1.0))
  flush (6)
  table = reshape([(i, i = 1, 12)], shape(table))
  call show_section(table(4:1:-2, 2:), 'section')
  call sort(c_loc(numbers), 4_c_size_t, c_sizeof(i), c_funloc(descending))
  print '(4i2)', numbers
  flush (6)
  first = 11
  second = 0.5
  call old_style('name', 3, 'other')
  call without_lengths('zero' // char(0))
  print '(2i3)', first, count
end program

subroutine greet(text, times, is_loud)
  character(len=*) :: text
  logical :: is_loud
  integer :: times
  print '(a, l2)', repeat(text, times), is_loud
  flush (6)
end subroutine

complex function doubled(z)
  complex :: z
  doubled = 2 * z
end function
