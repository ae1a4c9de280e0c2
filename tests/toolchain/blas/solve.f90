! Functions of each kind of result, strings, and a routine of the program's own that LAPACK calls.
program solve
  implicit none
  complex(8), external :: zdotc
  complex, external :: cdotu
  real, external :: sdot
  real(8), external :: dlamch
  logical, external :: lsame
  real(8) :: a(2, 2), b(2)
  integer :: pivots(2), info

  if (zdotc(1, [(1d0, 2d0)], 1, [(3d0, 4d0)], 1) /= (11d0, -2d0)) error stop 'zdotc'
  if (cdotu(1, [(1., 2.)], 1, [(3., 4.)], 1) /= (-5., 10.)) error stop 'cdotu'
  if (sdot(2, [1., 2.], 1, [3., 4.], -1) /= 10) error stop 'sdot'
  if (dlamch('Precision') /= epsilon(1d0) .or. .not. lsame('a', 'A')) error stop 'dlamch or lsame'

  a = reshape([1, 2, 4, 4], [2, 2])
  call dgemv('No transpose', 2, 2, 1d0, a, 2, [3d0, 5d0], 1, 0d0, b, 1)
  call dgesv(2, 1, a, 2, pivots, b, 2, info)
  if (info /= 0 .or. any(b /= [3, 5])) error stop 'dgesv'
  call dgesv(2, 1, a, 1, pivots, b, 2, info)
  call dgemv('?', 2, 2, 1d0, a, 2, b, 1, 0d0, b, 1)
end program

subroutine xerbla(routine, position)
  character(*) :: routine
  integer :: position
  print '(a, 1x, i0)', trim(routine), position
end subroutine
