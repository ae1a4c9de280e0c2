! Units of every kind keep their buffers, positions and files through checkpoints, crashes and moves.
include 'checks.inc'

program units
  use checks
  implicit none
  integer, parameter :: records = 400
  integer :: text, binary, direct, stream, scratch, i
  open (newunit=text, file='text.txt', status='new')
  open (newunit=binary, file='binary.dat', status='new', form='unformatted')
  open (newunit=direct, file='direct.dat', status='new', access='direct', recl=16)
  open (newunit=stream, file='stream.dat', status='new', access='stream')
  open (newunit=scratch, status='scratch')
  do i = 1, records
    call write_one(i)
  end do
  close (text)
  call append_from_threads()
  open (newunit=text, file='text.txt', status='old', action='read')
  rewind (binary)
  rewind (scratch)
  do i = 1, records
    call read_one(i)
  end do
  call read_from_threads()
  call shorten_and_delete()
  call name_list()
contains
  subroutine write_one(i)
    integer, intent(in) :: i
    integer :: k
    write (text, '(i6)', advance='no') i
    call work(2000)
    write (text, '(es25.17)') 1.0_real64 / i
    write (binary) i, [(i * k, k = 1, i)]
    write (direct, rec=records + 1 - i) i, sqrt(1.0_real64 * i)
    write (stream) -i
    write (scratch, *) i, i > 9, 'word'
    if (mod(i, 7) == 0) flush (binary)
    if (mod(i, 20) == 0) print '(a, i0, f9.5)', 'record ', i, sqrt(1.0_real64 * i)
  end subroutine

  subroutine read_one(i)
    integer, intent(in) :: i
    integer :: number, list(i), k
    real(real64) :: value
    logical :: is_large
    character(8) :: word
    read (text, '(i6, es25.17)') number, value
    call check(number == i .and. value == 1.0_real64 / i, 'formatted records')
    read (binary) number
    backspace (binary)
    read (binary) number, list
    call check(number == i .and. all(list == [(i * k, k = 1, i)]), 'unformatted records')
    read (direct, rec=records + 1 - i) number, value
    call check(number == i .and. value == sqrt(1.0_real64 * i), 'direct access')
    read (stream, pos=4 * i - 3) number
    call check(number == -i, 'stream access')
    read (scratch, *) number, is_large, word
    call check(number == i .and. (is_large .eqv. i > 9) .and. word == 'word', 'a scratch file')
  end subroutine

  ! A thread may be paused inside a statement, while others wait for the unit.
  subroutine append_from_threads()
    integer :: unit, i
    character(12) :: word
    open (newunit=unit, file='text.txt', status='old', position='append')
    !$omp parallel do private(word) schedule(dynamic)
    do i = 1, records
      write (word, '(i0)') 3 * i
      write (unit, *) i, slowly(i), word
    end do
    close (unit)
  end subroutine

  integer function slowly(i)
    integer, intent(in) :: i
    call work(2000)
    slowly = 2 * i
  end function

  subroutine read_from_threads()
    integer :: seen(records), numbers(3), i, status
    seen = 0
    !$omp parallel do private(numbers)
    do i = 1, records
      read (text, *) numbers
      call check(all(numbers == numbers(1) * [1, 2, 3]), 'a record is written whole')
      seen(numbers(1)) = seen(numbers(1)) + 1
    end do
    read (text, *, iostat=status) numbers
    call check(all(seen == 1) .and. is_iostat_end(status), 'each record is there once')
  end subroutine

  subroutine shorten_and_delete()
    integer :: bytes, number
    logical :: exists
    rewind (binary)
    read (binary) number
    endfile (binary)
    close (binary)
    inquire (file='binary.dat', size=bytes)
    call check(bytes == 16, 'endfile')
    close (direct, status='delete')
    inquire (file='direct.dat', exist=exists)
    call check(.not. exists, 'a deleted file')
  end subroutine

  subroutine name_list()
    integer :: unit, cells(3)
    real(real64) :: step
    namelist /settings/ cells, step
    cells = [4, 5, 6]
    step = 0.125
    open (newunit=unit, file='settings.nml')
    write (unit, nml=settings)
    cells = 0
    step = 0
    rewind (unit)
    read (unit, nml=settings)
    call check(all(cells == [4, 5, 6]) .and. step == 0.125, 'a namelist')
  end subroutine
end program
