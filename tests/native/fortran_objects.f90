! Modern Fortran: polymorphism, finalizers, submodules, procedure pointers, and internal procedures as arguments.
! reference: flang-22
! flags: -O0
! flags: -O2
module shapes
  implicit none
  type, abstract :: figure
    character(len=:), allocatable :: name
  contains
    procedure(measure), deferred :: area
  end type
  abstract interface
    pure real function measure(self)
      import
      class(figure), intent(in) :: self
    end function
    real function curve(x)
      real, intent(in) :: x
    end function
  end interface
  type, extends(figure) :: square
    real :: side = 1
  contains
    procedure :: area => area_of_square
  end type
  type :: resource
    integer :: id = 0
  contains
    final :: release
    procedure :: show
    generic :: write(formatted) => show
  end type
  type :: node
    integer :: value
    type(node), allocatable :: next
  end type
  interface
    module function integral(f, steps) result(total)
      procedure(curve) :: f
      integer, intent(in), optional :: steps
      real :: total
    end function
  end interface
contains
  pure real function area_of_square(self)
    class(square), intent(in) :: self
    area_of_square = self%side**2
  end function

  subroutine release(self)
    type(resource), intent(inout) :: self
    print '(a, i2)', 'released', self%id
  end subroutine

  subroutine show(self, unit, kind, numbers, status, message)
    class(resource), intent(in) :: self
    integer, intent(in) :: unit, numbers(:)
    character(len=*), intent(in) :: kind
    integer, intent(out) :: status
    character(len=*), intent(inout) :: message
    write (unit, '(a, 2i2)', iostat=status, iomsg=message) kind, self%id, numbers(1)
  end subroutine
end module

submodule(shapes) quadrature
contains
  module procedure integral
    integer :: i, n
    n = 4
    if (present(steps)) n = steps
    total = 0
    do i = 1, n
      total = total + f((i - 0.5) / n) / n
    end do
  end procedure
end submodule

program objects
  use shapes
  implicit none
  class(figure), allocatable :: one, copy
  class(*), allocatable :: anything
  type(node), allocatable :: list, head
  procedure(curve), pointer :: chosen
  integer, target :: flat(6) = [1, 2, 3, 4, 5, 6]
  integer, pointer :: matrix(:, :)
  integer, allocatable :: grown(:)
  integer :: i

  one = square('tile', 3.0)
  allocate (copy, source=one)
  print '(a, f5.1, l2)', copy%name, copy%area(), same_type_as(one, copy)
  anything = (1.0, 2.0)
  select type (anything)
  type is (complex)
    print '(2f4.1)', anything
  end select
  block
    type(resource) :: held
    held%id = 7
    print '(dt"held"(3))', held
  end block

  do i = 1, 3
    allocate (head)
    head%value = i
    call move_alloc(list, head%next)
    call move_alloc(head, list)
  end do
  print '(2i2)', list%value, list%next%next%value

  matrix(0:1, 1:3) => flat
  grown = [integer ::]
  do concurrent(i=1:6:2)
    flat(i) = -flat(i)
  end do
  where (matrix > 0) matrix = 10 * matrix
  grown = [grown, matrix(1, :), flat(5:1:-2)]
  print '(*(i4))', grown
  call describe(matrix)

  chosen => halved
  print '(2f8.3)', integral(chosen, 8), nested(3)
contains
  real function halved(x)
    real, intent(in) :: x
    halved = x / i
  end function

  subroutine describe(array)
    integer, intent(in) :: array(..)
    print '(*(i2))', rank(array), shape(array)
  end subroutine

  real function nested(depth)
    integer, intent(in) :: depth
    interface
      recursive real function tower(level)
        integer, intent(in) :: level
      end function
    end interface
    nested = tower(depth)
  end function
end program

! Each level's integrand sees the variables of its own call.
recursive real function tower(level) result(total)
  use shapes
  implicit none
  integer, intent(in) :: level
  total = integral(integrand, 2)
contains
  recursive real function integrand(x)
    real, intent(in) :: x
    integrand = level * x
    if (level > 0) integrand = integrand + tower(level - 1) + level
  end function
end function
