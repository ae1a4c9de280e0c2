module geometry
  implicit none
contains
  integer function area(width, height)
    integer, intent(in) :: width, height
    call both_sides(width, height, area)
  end function
end module
