! This file has no procedure, so nothing in its code says that these are threadprivate.
module counters
  integer :: counter = 5
  integer, allocatable :: own(:)
  !$omp threadprivate(counter, own)
end module

block data
  common /block/ first
  integer :: first
  !$omp threadprivate(/block/)
  data first /7/
end block data
