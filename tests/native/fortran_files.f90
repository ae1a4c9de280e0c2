! Every kind of access and form. The bytes of each file are printed, so they are also those that gfortran writes.
program files
  use iso_fortran_env
  implicit none
  integer :: unit, status, i, count, steps = 0, sizes(3) = 0
  integer(int64) :: bytes
  real :: x(3)
  real(real64) :: dt = 0
  complex :: z = 0
  logical :: is_there, verbose = .false.
  character(len=12) :: name = '', word
  character(len=60) :: line
  namelist /run/ steps, dt, name, sizes, z, verbose

  open (newunit=unit, file='records', form='unformatted')
  write (unit) 1, 2.5_real64, 'abc'
  write (unit)
  write (unit) [(real(i), i = 1, 3)]
  backspace (unit)
  read (unit) x(1:2)
  read (unit, iostat=status) i
  print '(2f4.1, l2)', x(1:2), is_iostat_end(status)
  close (unit)
  call dump('records')

  open (10, file='swapped', form='unformatted', convert='big_endian')
  write (10) 258, 1.0
  close (10)
  call dump('swapped')

  open (10, file='direct', access='direct', recl=8)
  write (10, rec=3) 3, 30
  write (10, rec=1) 1, 10
  read (10, rec=3) i, count
  print '(2i3)', i, count
  close (10)
  ! The header can be read before the length of the records is known.
  open (10, file='direct', access='direct', recl=7, status='old')
  read (10, rec=1) i
  print '(i2)', i
  close (10)
  call dump('direct')
  inquire (file='direct', exist=is_there)

  open (10, file='stream', access='stream')
  write (10) 'abcdefgh', 7_int16
  write (10, pos=3) 'XY'
  inquire (10, pos=i)
  flush (10)
  inquire (10, size=bytes)
  print '(l1, 2i3)', is_there, i, bytes
  close (10)
  call dump('stream')

  open (10, file='text', status='new')
  write (10, '(a)') '&run steps = 12, dt = 1d-3, name = "two words",', ' sizes = 2*4, 9 z = (1, -2) verbose = T /'
  write (10, '(a)', advance='no') '1.5, , '
  write (10, '(a)') '3e2 word'
  close (10)
  open (10, file='text', position='append')
  write (10, '(i5.4, t10, es10.3, sp, f7.2, ss, 1x, b6.6, z4)') 42, 12345.678, 2.0, 5, 255
  rewind (10)
  read (10, nml=run)
  x = -1
  read (10, *) x, word
  read (10, '(a)', advance='no', size=count, iostat=status) line
  print '(i3, es9.1, 1x, a, 3i2, 2f5.1, l2)', steps, dt, name, sizes, z, verbose
  print '(3f6.1, 1x, a, /, a, i3, l2)', x, word, trim(line), count, is_iostat_eor(status)
  close (10, status='delete')

  open (10, status='scratch')
  write (10, nml=run)
  steps = 0
  rewind (10)
  read (10, nml=run)
  write (17, '(i3, a)') steps, name
  close (17)
  call dump('fort.17')

  open (11, file='absent', status='old', iostat=status)
  line = 'twelve'
  read (line, *, iostat=i) count
  write (error_unit, '(2l2)') status > 0, i > 0
contains
  subroutine dump(file)
    character(len=*), intent(in) :: file
    integer(int8), allocatable :: contents(:)
    integer :: unit, length
    open (newunit=unit, file=file, access='stream', action='read')
    inquire (unit, size=length)
    allocate (contents(length))
    read (unit) contents
    close (unit, status='delete')
    print '(a, 1x, *(z2.2))', file, contents
  end subroutine
end program
