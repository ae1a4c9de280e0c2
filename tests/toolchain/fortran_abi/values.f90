! Passes and returns by value every kind of thing that aarch64 and WebAssembly treat differently.
module shapes
  use iso_c_binding
  implicit none
  type, bind(c) :: point; real(c_double) :: x, y; end type
  type, bind(c) :: triple; integer(c_int) :: a, b, c; end type
  type, bind(c) :: pair; integer(c_int) :: a, b; end type
  type, bind(c) :: single; real(c_float) :: a; end type
  type, bind(c) :: handle; integer(c_int) :: a; end type
  type, bind(c) :: large; real(c_double) :: a(5); integer(c_int) :: k; end type
contains
  type(triple) function mix_in_fortran(p, t, s, h, l, z, w) result(r) bind(c)
    type(point), value :: p
    type(triple), value :: t
    type(single), value :: s
    type(handle), value :: h
    type(large), value :: l
    complex(c_double), value :: z
    complex(c_float), value :: w
    r = triple(int(p%y) + t%c, int(s%a) + h%a + l%k, int(aimag(z) + aimag(w)))
  end function

  type(handle) function next_in_fortran(h, unused) bind(c)
    type(handle), value :: h
    type(pair), value :: unused
    next_in_fortran%a = h%a + 1
  end function

  integer(c_int8_t) function negate_in_fortran(n) bind(c)
    integer(c_int8_t), value :: n
    negate_in_fortran = -n
  end function
end module

complex(8) function twice(z)
  complex(8) z
  twice = 2 * z
end function

character(3) function word(n)
  word = repeat('f', n)
end function

program values
  use shapes
  implicit none
  interface
    type(triple) function mix_in_c(p, t, s, h, l, z, w) bind(c)
      import
      type(point), value :: p
      type(triple), value :: t
      type(single), value :: s
      type(handle), value :: h
      type(large), value :: l
      complex(c_double), value :: z
      complex(c_float), value :: w
    end function
    ! The handle comes after aarch64's last register.
    type(pair) function narrow(a, b, c, d, e, f, g, letter, h) bind(c)
      import
      integer(c_int8_t), value :: a
      integer(c_int16_t), value :: b
      integer(c_int), value :: c, d, e, f, g
      character(c_char), value :: letter
      type(handle), value :: h
    end function
    type(point) function swap(p) bind(c)
      import
      type(point), value :: p
    end function
    integer(c_int) function length(text) bind(c)
      import
      character(c_char) :: text(*)
    end function
    subroutine call_back() bind(c)
    end subroutine
  end interface
  complex(4), external :: conjugate
  character(3), external :: word
  type(point) :: p
  complex(8) :: z
  integer :: n

  print '(3(i0,1x))', mix_in_c(point(1, 2), triple(3, 4, 5), single(6), handle(7), large(0, 8), (0d0, 9d0), (0., 10.))
  print '(2(i0,1x))', narrow(-1_1, -2_2, 0, 0, 0, 0, 1, 'A', handle(100))
  p = swap(point(1, 2))
  z = (3, 4)
  n = 2
  print '(8(i0,1x))', nint(p%x), nint(aimag(conjugate((1., 5.)))), nint(abs(z)), nint(real(sqrt(z))), &
    nint(aimag(z**n)), nint(real(z / conjg(z) * 25)), length('four' // c_null_char), len_trim(word(2))
  flush (6)
  call call_back()
end program
