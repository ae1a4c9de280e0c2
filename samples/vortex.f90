! Taylor-Green vortices that viscosity slows down, with MPI between strips and OpenMP within them.
!
!   vortex [SIZE [STEPS]]
!
! The lattice Boltzmann method, with nine directions, on a torus of SIZE x SIZE cells. Sums go row by
! row, so the output is the same for any ranks and threads. The method conserves mass, and the flow
! must lose its energy as the exact solution of the Navier-Stokes equations does: both are checked.
module lattice
  use, intrinsic :: iso_fortran_env, only: dp => real64
  use mpi_f08
  implicit none
  private
  public :: dp, strip, viscosity, cut_strip, stir, advance, measure, wave_number

  ! In cells and steps.
  real(dp), parameter :: viscosity = 0.1_dp, top_speed = 0.01_dp
  real(dp), parameter :: relaxation = 1 / (3 * viscosity + 0.5_dp)

  ! The directions in which particles fly, and each one's share of a fluid at rest.
  integer, parameter :: east(9) = [-1, 0, 1, -1, 0, 1, -1, 0, 1]
  integer, parameter :: north(9) = [-1, -1, -1, 0, 0, 0, 1, 1, 1]
  real(dp), parameter :: weight(9) = [1, 4, 1, 4, 16, 4, 1, 4, 1] / 36.0_dp

  ! This rank's rows, within a border that holds the cells around them.
  type :: strip
    integer :: size, first, last, below, above
    ! By column, direction and row.
    real(dp), allocatable :: particles(:, :, :), next(:, :, :)
  end type
contains
  subroutine cut_strip(s, size, rank, ranks)
    type(strip), intent(out) :: s
    integer, intent(in) :: size, rank, ranks
    s%size = size
    s%first = rank * size / ranks + 1
    s%last = (rank + 1) * size / ranks
    s%below = modulo(rank - 1, ranks)
    s%above = modulo(rank + 1, ranks)
    allocate (s%particles(0:size + 1, 9, s%first - 1:s%last + 1), source=0.0_dp)
    s%next = s%particles
  end subroutine

  real(dp) function wave_number(s)
    type(strip), intent(in) :: s
    wave_number = 8 * atan(1.0_dp) / s%size
  end function

  ! The particles that fly in one direction, where the fluid has settled.
  elemental real(dp) function equilibrium(direction, density, u, v)
    integer, intent(in) :: direction
    real(dp), intent(in) :: density, u, v
    real(dp) :: along
    along = 3 * (east(direction) * u + north(direction) * v)
    equilibrium = weight(direction) * density * (1 + along + along**2 / 2 - 1.5_dp * (u**2 + v**2))
  end function

  ! Four vortices, with the pressure that holds them together.
  subroutine stir(s)
    type(strip), intent(inout) :: s
    real(dp) :: x, y, density
    integer :: column, row, direction
    do row = s%first, s%last
      do column = 1, s%size
        x = wave_number(s) * column
        y = wave_number(s) * row
        density = 1 - 0.75_dp * top_speed**2 * (cos(2 * x) + cos(2 * y))
        s%particles(column, :, row) = equilibrium([(direction, direction=1, 9)], density, &
                                                  -top_speed * cos(x) * sin(y), top_speed * sin(x) * cos(y))
      end do
    end do
  end subroutine

  ! Only the particles that fly into a strip are sent to it.
  subroutine fill_border(s)
    type(strip), intent(inout) :: s
    integer :: count
    count = 3 * (s%size + 2)
    s%particles(0, :, :) = s%particles(s%size, :, :)
    s%particles(s%size + 1, :, :) = s%particles(1, :, :)
    call MPI_Sendrecv(s%particles(:, 7:9, s%last), count, MPI_DOUBLE_PRECISION, s%above, 0, &
                      s%particles(:, 7:9, s%first - 1), count, MPI_DOUBLE_PRECISION, s%below, 0, &
                      MPI_COMM_WORLD, MPI_STATUS_IGNORE)
    call MPI_Sendrecv(s%particles(:, 1:3, s%first), count, MPI_DOUBLE_PRECISION, s%below, 1, &
                      s%particles(:, 1:3, s%last + 1), count, MPI_DOUBLE_PRECISION, s%above, 1, &
                      MPI_COMM_WORLD, MPI_STATUS_IGNORE)
  end subroutine

  ! The density and the velocity along a row of `size` cells.
  pure subroutine find_flow(size, particles, density, u, v)
    integer, intent(in) :: size
    real(dp), intent(in) :: particles(0:size + 1, 9)
    real(dp), intent(out) :: density(size), u(size), v(size)
    integer :: direction
    density = 0
    u = 0
    v = 0
    do direction = 1, 9
      density = density + particles(1:size, direction)
      u = u + east(direction) * particles(1:size, direction)
      v = v + north(direction) * particles(1:size, direction)
    end do
    u = u / density
    v = v / density
  end subroutine

  ! Particles fly into a row from the three `around` it, and collide there.
  pure subroutine advance_row(size, around, row)
    integer, intent(in) :: size
    real(dp), intent(in) :: around(0:size + 1, 9, -1:1)
    real(dp), intent(inout) :: row(0:size + 1, 9)
    real(dp) :: density(size), u(size), v(size)
    integer :: direction, column
    do direction = 1, 9
      row(1:size, direction) = around(1 - east(direction):size - east(direction), direction, -north(direction))
    end do
    call find_flow(size, row, density, u, v)
    do direction = 1, 9
      do column = 1, size
        row(column, direction) = (1 - relaxation) * row(column, direction) + &
                                 relaxation * equilibrium(direction, density(column), u(column), v(column))
      end do
    end do
  end subroutine

  subroutine advance(s)
    type(strip), intent(inout) :: s
    real(dp), allocatable :: spare(:, :, :)
    integer :: row
    call fill_border(s)
    !$omp parallel do schedule(static)
    do row = s%first, s%last
      call advance_row(s%size, s%particles(0, 1, row - 1), s%next(0, 1, row))
    end do
    call move_alloc(s%particles, spare)
    call move_alloc(s%next, s%particles)
    call move_alloc(spare, s%next)
  end subroutine

  ! The means over all cells. Each row's sum comes from one rank, and the others add zero to it.
  subroutine measure(s, mass, energy)
    type(strip), intent(in) :: s
    real(dp), intent(out) :: mass, energy
    real(dp) :: sums(2, s%size), density(s%size), u(s%size), v(s%size)
    integer :: row
    sums = 0
    !$omp parallel do schedule(static) private(density, u, v)
    do row = s%first, s%last
      call find_flow(s%size, s%particles(0, 1, row), density, u, v)
      sums(1, row) = sum(density)
      sums(2, row) = sum(density * (u**2 + v**2)) / 2
    end do
    call MPI_Allreduce(MPI_IN_PLACE, sums, size(sums), MPI_DOUBLE_PRECISION, MPI_SUM, MPI_COMM_WORLD)
    mass = sum(sums(1, :)) / s%size / s%size
    energy = sum(sums(2, :)) / s%size / s%size
  end subroutine
end module

program vortex
  use, intrinsic :: iso_fortran_env, only: error_unit, output_unit
  use lattice
  use mpi_f08
  implicit none
  integer, parameter :: reports = 10
  type(strip) :: s
  integer :: size, steps, rank, ranks, provided, step, report
  real(dp) :: start, mass(0:reports), energy(0:reports), measured
  logical :: is_right

  if (command_argument_count() > 2) call refuse('too many arguments')
  size = argument(1, 'SIZE', 256, 32, 10000)
  steps = argument(2, 'STEPS', min(1500, size**2), 100, 100000000)
  call MPI_Init_thread(MPI_THREAD_FUNNELED, provided)
  if (provided < MPI_THREAD_FUNNELED) error stop 'this MPI library does not allow threads'
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks)
  if (ranks > size) call refuse('SIZE must be at least the number of ranks')
  ! After that the flow is lost in rounding errors.
  if (steps > size**2) call refuse('STEPS must be at most the square of SIZE')
  if (rank == 0) print '(a, 3(i0, a))', 'vortex: ', size, ' x ', size, ' cells, ', steps, ' steps'

  call cut_strip(s, size, rank, ranks)
  call stir(s)
  call measure(s, mass(0), energy(0))
  start = MPI_Wtime()
  do report = 1, reports
    do step = step_of(report - 1) + 1, step_of(report)
      call advance(s)
    end do
    call measure(s, mass(report), energy(report))
    if (rank /= 0) cycle
    print '(2(a, i0), a, es14.8)', 'step ', step_of(report), ' of ', steps, ': the energy is ', energy(report)
    flush (output_unit)
  end do

  is_right = .true.
  if (rank == 0) then
    write (error_unit, '(a, f0.3, a)') 'time: ', MPI_Wtime() - start, ' s'
    ! The particles need a few steps to take on the stresses of the flow, so the start is left out.
    measured = log(energy(1) / energy(reports)) / (4 * wave_number(s)**2 * (steps - step_of(1)))
    print '(a, f8.6, a, f8.6)', 'the flow shows a viscosity of ', measured, ', and the fluid has ', viscosity
    call check('error in the viscosity', abs(measured / viscosity - 1), 1e-3_dp + 5.0_dp / size**2)
    call check('change in mass', abs(mass(reports) / mass(0) - 1), 1e-13_dp + 1e-15_dp * steps)
    print '(a)', trim(merge('verified', 'WRONG   ', is_right))
  end if
  call MPI_Finalize()
  if (.not. is_right) stop 1, quiet=.true.
contains
  integer function step_of(report)
    integer, intent(in) :: report
    step_of = report * steps / reports
  end function

  subroutine check(what, error, tolerance)
    character(*), intent(in) :: what
    real(dp), intent(in) :: error, tolerance
    print '(2a, es8.2, a, es7.1, a)', what, ': ', error, ' (at most ', tolerance, ')'
    is_right = is_right .and. error <= tolerance
  end subroutine

  ! The whole number at `index`, or `otherwise` if the arguments end before it.
  integer function argument(index, name, otherwise, least, most)
    integer, intent(in) :: index, otherwise, least, most
    character(*), intent(in) :: name
    character(100) :: word, message
    integer :: status
    argument = otherwise
    if (index > command_argument_count()) return
    call get_command_argument(index, word)
    read (word, '(i100)', iostat=status) argument
    if (status == 0 .and. argument >= least .and. argument <= most) return
    write (message, '(2a, i0, a, i0)') name, ' must be a whole number from ', least, ' to ', most
    call refuse(trim(message)//', not "'//trim(word)//'"')
  end function

  subroutine refuse(reason)
    character(*), intent(in) :: reason
    write (error_unit, '(a)') reason, 'usage: vortex [SIZE [STEPS]]'
    stop 2, quiet=.true.
  end subroutine
end program
