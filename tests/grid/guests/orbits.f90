! orbits [COUNT]: kicked rotors, stepped inside one parallel region. Their motion is chaotic, so one
! differing bit soon changes every line. It prints, writes and stops as steps.c does.
program orbits
  implicit none
  interface
    subroutine usleep(microseconds) bind(c)
      integer, value :: microseconds
    end subroutine
  end interface
  integer, parameter :: rotors = 512
  complex(8) :: phase(rotors), total
  real(8) :: spin(rotors)
  integer :: count, steps, records, unit, status, i
  integer, save :: own_steps = 0
  !$omp threadprivate(own_steps)
  logical :: is_done
  character(20) :: word

  count = -1
  call get_command_argument(1, word, status=status)
  if (status == 0) read (word, *) count
  phase = exp(cmplx(0, [(i, i = 1, rotors)], 8))
  spin = 0
  total = 0
  steps = 0
  is_done = .false.
  open (newunit=records, file='records.txt')

  !$omp parallel
  do while (.not. is_done)
    own_steps = own_steps + 1
    !$omp do schedule(dynamic, 32)
    do i = 1, rotors
      spin(i) = modulo(spin(i) + 7 * phase(i)%im, 6.25d0)
    end do
    !$omp do schedule(static) reduction(+: total)
    do i = 1, rotors
      phase(i) = phase(i) * exp(cmplx(0, spin(i), 8)) / abs(phase(i))
      total = total + phase(i)**3 / (2 + phase(i))
    end do
    !$omp single
    steps = own_steps
    print '(a, i0, a, 2es25.16)', 'step ', steps, ':', total
    flush (6)
    write (records, *) phase(mod(steps, rotors) + 1), real(spin(1))
    is_done = steps == count
    if (count < 0) then
      call usleep(5000)
      inquire (file='stop', exist=is_done)
    end if
    !$omp end single
  end do
  !$omp end parallel
  open (newunit=unit, file='stop')
  close (unit, status='delete')
  print '(a, i0)', 'steps: ', steps
  close (records)
end program
