! Array sections in calls that use them after they have returned. Each is compared with Fortran's own assignment.
module sections
  use common_ground
  implicit none
  integer, asynchronous :: sent(4, 3, 5), got(4, 3, 5)
  integer :: expected(4, 3, 5), arriving(4, 3, 5)
contains
  subroutine prepare()
    call check(MPI_SUBARRAYS_SUPPORTED .and. MPI_ASYNC_PROTECTS_NONBLOCKING, 'what the module promises')
    sent = reshape(pattern(rank, 60), shape(sent))
    arriving = reshape(pattern(previous, 60), shape(sent))
    got = -1
    expected = -1
  end subroutine

  ! Passes items on round the ring. The sender starts late, so the receiver waits with its section under way.
  subroutine pass_on(from, into, count, datatype)
    integer, asynchronous :: from(:, :, :), into(:, :, :)
    integer, intent(in) :: count
    HANDLE(MPI_Datatype), intent(in) :: datatype
    HANDLE(MPI_Request) :: requests(2)
    call MPI_Irecv(into, count, datatype, previous, 0, WORLD, requests(1), ierror)
    call work(500)
    call MPI_Issend(buf=from, count=count, datatype=datatype, dest=next, tag=0, comm=WORLD, request=requests(2), &
                    ierror=ierror)
    call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE, ierror)
  end subroutine

  ! What arrives at the `positions` of a section, in the order of its elements.
  subroutine expect(from, into, positions)
    integer, intent(in) :: from(:, :, :), positions(:)
    integer, intent(inout) :: into(:, :, :)
    integer :: source(size(from)), target(size(into))
    source = pack(from, .true.)
    target = pack(into, .true.)
    target(positions) = source(positions)
    into = reshape(target, shape(into))
  end subroutine

  subroutine every_count()
    integer :: count, i
    do count = 0, 18
      call prepare()
      call pass_on(sent(2:3, :, 1:5:2), got(4:2:-1, 1:3:2, 2:4), count, MPI_INTEGER)
      call expect(arriving(2:3, :, 1:5:2), expected(4:2:-1, 1:3:2, 2:4), [(i, i = 1, count)])
      call check(all(got == expected), 'a count within a section')
    end do
  end subroutine

  subroutine derived_datatypes()
    HANDLE(MPI_Datatype) :: datatype
    integer :: i
    call prepare()
    call pass_on(sent(1:2, :, :), got(1:4:2, :, :), 7, MPI_2INTEGER)
    call expect(arriving(1:2, :, :), expected(1:4:2, :, :), [(i, i = 1, 14)])
    call check(all(got == expected), 'pairs')

    call prepare()
    call MPI_Type_vector(3, 2, 5, MPI_INTEGER, datatype, ierror)
    call MPI_Type_commit(datatype, ierror)
    call pass_on(sent(2:4, :, :), got(4:1:-2, :, :), 2, datatype)
    call expect(arriving(2:4, :, :), expected(4:1:-2, :, :), [1, 2, 6, 7, 11, 12, 13, 14, 18, 19, 23, 24])
    call check(all(got == expected), 'a vector')
    call MPI_Type_free(datatype, ierror)

    call prepare()
    call MPI_Type_create_resized(MPI_INTEGER, 0_wide, 8_wide, datatype, ierror)
    call MPI_Type_commit(datatype, ierror)
    call pass_on(sent(:, 2:2, :), got(1:2, :, :), 9, datatype)
    call expect(arriving(:, 2:2, :), expected(1:2, :, :), [(i, i = 1, 17, 2)])
    call check(all(got == expected), 'items with gaps')
    call MPI_Type_free(datatype, ierror)

    call prepare()
    call pass_on(sent(1:3, :, :), got(1:1, :, :), 4, MPI_INTEGER8)
    call expect(arriving(1:3, :, :), expected(1:1, :, :), [(i, i = 1, 8)])
    call check(all(got == expected), 'items that are larger than the elements')
  end subroutine

  subroutine other_elements()
    type :: particle
      real(real64) :: mass
      integer :: number
    end type
    type(particle), asynchronous :: particles(4)
    character(4), asynchronous :: words(3)
    integer(wide) :: first, row
    HANDLE(MPI_Request) :: requests(2)
    STATUS(status)
    particles = particle(0.5, 0)
    call MPI_Irecv(particles%number, 4, MPI_INTEGER, previous, 5, WORLD, requests(1), ierror)
    call MPI_Send(pattern(rank, 3), 3, MPI_INTEGER, next, 5, WORLD, ierror)
    call MPI_Wait(requests(1), status, ierror)
    call check_status(status, previous, 5, 3)
    call check(all(particles%number == [pattern(previous, 3), 0]) .and. all(particles%mass == 0.5), 'a component')

    words = '....'
    call MPI_Irecv(words(:)(2:3), 5, MPI_CHARACTER, previous, 6, WORLD, requests(1), ierror)
    call MPI_Send('abcde', 5, MPI_CHARACTER, next, 6, WORLD, ierror)
    call MPI_Wait(requests(1), status, ierror)
    call check(all(words == ['.ab.', '.cd.', '.e..']), 'substrings')

    call MPI_Get_address(sent(2, 1, 1), first, ierror)
    call MPI_Get_address(sent(2, :, 1), row, ierror)
    call check(row == first, 'the address of a section')
  end subroutine

  subroutine persistent()
    HANDLE(MPI_Request) :: requests(2)
    integer :: turn
    call prepare()
    call MPI_Recv_init(got(1, :, :), 15, MPI_INTEGER, previous, 0, WORLD, requests(1), ierror)
    call MPI_Send_init(sent(4, :, :), 15, MPI_INTEGER, next, 0, WORLD, requests(2), ierror)
    do turn = 1, 3
      sent = sent + 1
      call MPI_Startall(2, requests, ierror)
      call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE, ierror)
      expected(1, :, :) = arriving(4, :, :) + turn
      call check(all(got == expected), 'a persistent request')
    end do
    call MPI_Request_free(requests(1), ierror)
    call MPI_Request_free(requests(2), ierror)
  end subroutine

  subroutine collectives()
    HANDLE(MPI_Request) :: requests(2)
    integer :: r
    integer, save :: counts(3) = 1, places(3) = [4, 0, 2]
    logical :: is_done
    call prepare()
    call MPI_Iallreduce(sent(1, 1, :), got(2, 3, 5:1:-1), 4, MPI_INTEGER, MPI_MAX, WORLD, requests(1), ierror)
    call MPI_Iallgatherv(sent(1, :, 1), 1, MPI_INTEGER, got(3, 1, :), counts, places, MPI_INTEGER, WORLD, requests(2), &
                         ierror)
    ! These lie in the sections, but not in the messages.
    got(2, 3, 1) = 7
    got(3, 1, 2) = 8
    call work(rank * 5000)
    is_done = .false.
    do while (.not. is_done)
      call MPI_Testall(2, requests, is_done, MPI_STATUSES_IGNORE, ierror)
    end do
    expected(2, 3, 5:1:-1) = [sent(1, 1, :4) + (ranks - 1 - rank) * 1000, 7]
    expected(3, 1, :) = [1001, 8, 2001, -1, 1]
    call check(all(got == expected), 'non-blocking collectives')

    expected = sent
    expected(2, :, 1) = [(ranks * (2 + 4 * r) + 1000 * ranks * (ranks - 1) / 2, r = 0, 2)]
    call MPI_Iallreduce(MPI_IN_PLACE, sent(2, :, 1), 3, MPI_INTEGER, MPI_SUM, WORLD, requests(1), ierror)
    call MPI_Wait(requests(1), MPI_STATUS_IGNORE, ierror)
    call check(all(sent == expected), 'a section in place')
  end subroutine

  subroutine one_sided()
    integer, asynchronous, save :: exposed(10)
    HANDLE(MPI_Win) :: win
    call prepare()
    exposed = 5
    call MPI_Win_create(exposed, 40_wide, 4, MPI_INFO_NULL, WORLD, win, ierror)
    call MPI_Win_fence(0, win, ierror)
    call MPI_Put(sent(1, 1, :), 5, MPI_INTEGER, next, 0_wide, 5, MPI_INTEGER, win, ierror)
    call MPI_Get_accumulate(sent(2, 2, :), 4, MPI_INTEGER, got(1, 1, :), 4, MPI_INTEGER, next, 5_wide, 4, MPI_INTEGER, &
                            MPI_SUM, win, ierror)
    call MPI_Win_fence(0, win, ierror)
    call MPI_Get(got(4, :, 2), 3, MPI_INTEGER, next, 0_wide, 3, MPI_INTEGER, win, ierror)
    call MPI_Win_fence(0, win, ierror)
    expected(1, 1, :4) = 5
    expected(4, :, 2) = sent(1, 1, :3)
    call check(all(exposed == [arriving(1, 1, :), arriving(2, 2, :4) + 5, 5]), 'put and accumulate')
    call check(all(got == expected), 'get')
    call MPI_Win_free(win, ierror)
  end subroutine

  subroutine file_access()
    HANDLE(MPI_File) :: file
    HANDLE(MPI_Request) :: request
    integer(MPI_OFFSET_KIND) :: offset
    call prepare()
    call MPI_File_open(WORLD, 'sections.dat', MPI_MODE_CREATE + MPI_MODE_RDWR + MPI_MODE_DELETE_ON_CLOSE, &
                       MPI_INFO_NULL, file, ierror)
    call MPI_File_set_view(file, 0_MPI_OFFSET_KIND, MPI_INTEGER, MPI_INTEGER, 'external32', MPI_INFO_NULL, ierror)
    offset = 15 * rank
    call MPI_File_iwrite_at_all(file, offset, sent(3, :, :), 15, MPI_INTEGER, request, ierror)
    call MPI_Wait(request, MPI_STATUS_IGNORE, ierror)
    call MPI_File_sync(file, ierror)
    call MPI_Barrier(WORLD, ierror)
    call MPI_File_sync(file, ierror)
    offset = 15 * previous
    call MPI_File_iread_at(file, offset, got(1, :, :), 15, MPI_INTEGER, request, ierror)
    call MPI_Wait(request, MPI_STATUS_IGNORE, ierror)
    call MPI_File_read_at_all_begin(file, offset, got(4, :, 5:1:-1), 15, MPI_INTEGER, ierror)
    call MPI_File_read_at_all_end(file, got(4, :, 5:1:-1), MPI_STATUS_IGNORE, ierror)
    expected(1, :, :) = arriving(3, :, :)
    expected(4, :, 5:1:-1) = arriving(3, :, :)
    call check(all(got == expected), 'sections in a file')
    call MPI_File_close(file, ierror)
  end subroutine

  subroutine refusals()
    HANDLE(MPI_Comm) :: comm
    HANDLE(MPI_Request) :: request
    HANDLE(MPI_Win) :: win
    integer :: error
    call MPI_Comm_dup(WORLD, comm, ierror)
    call MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN, ierror)
    call MPI_Irecv(got(1, 1, :), 6, MPI_INTEGER, previous, 0, comm, request, error)
    call check(error == MPI_ERR_COUNT, 'more items than the section has')
    call MPI_Irecv(got(1, 1, :), 3, MPI_2INTEGER, previous, 0, comm, request, error)
    call check(error == MPI_ERR_COUNT, 'more pairs than the section has')
    call MPI_Irecv(got(1, 1, :), 1, MPI_DATATYPE_NULL, previous, 0, comm, request, error)
    call check(error == MPI_ERR_TYPE, 'no datatype')
    call MPI_Win_create(got(1, 1, :), 20_wide, 4, MPI_INFO_NULL, comm, win, error)
    call check(error == MPI_ERR_BUFFER, 'a window with gaps')
    call MPI_Comm_free(comm, ierror)
  end subroutine
end module
