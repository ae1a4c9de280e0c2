! One program for each of MPI's three Fortran bindings.
#include "checks.inc"

#ifdef F08
#define HANDLE(kind) type(kind)
#define STATUS(name) type(MPI_Status) :: name
#define STATUSES(name, n) type(MPI_Status) :: name(n)
#define FIELD(status, field) status%field
#define NTH(statuses, n) statuses(n)
#else
#define HANDLE(kind) integer
#define STATUS(name) integer :: name(MPI_STATUS_SIZE)
#define STATUSES(name, n) integer :: name(MPI_STATUS_SIZE, n)
#define FIELD(status, field) status(field)
#define NTH(statuses, n) statuses(:, n)
#endif
#define WORLD MPI_COMM_WORLD

module common_ground
  use, intrinsic :: iso_c_binding
  use checks
  USE_MPI
  implicit none
  INCLUDE_MPI
  integer, parameter :: wide = MPI_ADDRESS_KIND
  integer :: rank, ranks, next, previous, ierror
contains
  pure function pattern(seed, count)
    integer, intent(in) :: seed, count
    integer :: pattern(count), i
    pattern = [(seed * 1000 + i, i = 1, count)]
  end function

  subroutine check_status(status, source, tag, count)
    STATUS(status)
    integer, intent(in) :: source, tag, count
    integer :: found
    call MPI_Get_count(status, MPI_INTEGER, found, ierror)
    call check(FIELD(status, MPI_SOURCE) == source .and. FIELD(status, MPI_TAG) == tag, 'source and tag')
    call check(found == count, 'count')
  end subroutine
end module

module messages
  use common_ground
  implicit none
contains
  subroutine statuses_and_indices()
    integer, save :: sent(3), got(3, 2)
    integer :: which, done, indices(4)
    logical :: flag
    HANDLE(MPI_Request) :: requests(4)
    STATUS(status)
    STATUSES(statuses, 4)
    sent = pattern(rank, 3)
    requests = MPI_REQUEST_NULL
    call MPI_Irecv(got, 3, MPI_INTEGER, previous, 1, WORLD, requests(3), ierror)
    call MPI_Send(sent, 2, MPI_INTEGER, next, 1, WORLD, ierror)
    call MPI_Waitany(4, requests, which, status, ierror)
    call check(ierror == MPI_SUCCESS .and. which == 3 .and. requests(3) == MPI_REQUEST_NULL, 'waitany')
    call check_status(status, previous, 1, 2)
    call MPI_Testany(4, requests, which, flag, MPI_STATUS_IGNORE, ierror)
    call check(flag .and. which == MPI_UNDEFINED, 'testany of none')
    call MPI_Waitsome(4, requests, done, indices, MPI_STATUSES_IGNORE, ierror)
    call check(done == MPI_UNDEFINED, 'waitsome of none')

    call MPI_Irecv(got(1, 2), 3, MPI_INTEGER, previous, 2, WORLD, requests(4), ierror)
    call MPI_Ssend(sent, 3, MPI_INTEGER, next, 2, WORLD, ierror)
    call MPI_Waitsome(4, requests, done, indices, statuses, ierror)
    call check(done == 1 .and. indices(1) == 4 .and. all(got(:, 2) == pattern(previous, 3)), 'waitsome')

    call MPI_Isend(sent, 1, MPI_INTEGER, next, 3, WORLD, requests(1), ierror)
    call MPI_Irecv(got(1, 1), 3, MPI_INTEGER, previous, 3, WORLD, requests(2), ierror)
    call MPI_Isend(sent, 3, MPI_INTEGER, previous, 4, WORLD, requests(3), ierror)
    call MPI_Irecv(got(1, 2), 3, MPI_INTEGER, next, 4, WORLD, requests(4), ierror)
    call MPI_Waitall(4, requests, statuses, ierror)
    call check_status(NTH(statuses, 2), previous, 3, 1)
    call check_status(NTH(statuses, 4), next, 4, 3)
    call check(FIELD(MPI_STATUS_IGNORE, MPI_TAG) == 0, 'an ignored status is not written')
  end subroutine

  subroutine special_buffers()
    integer :: whole
    real(real64) :: fraction
    integer :: sums(2), size
    integer(wide) :: addresses(2)
    character(5) :: word
    logical :: truth
    integer, save :: room(100)
    HANDLE(MPI_Datatype) :: both
#ifdef F08
    type(c_ptr) :: detached
#else
    integer :: detached(1)
#endif
    sums = [rank, 1]
    call MPI_Allreduce(MPI_IN_PLACE, sums, 2, MPI_INTEGER, MPI_SUM, WORLD, ierror)
    call check(all(sums == [ranks * (ranks - 1) / 2, ranks]), 'in place')
    call MPI_Allreduce(rank == 1, truth, 1, MPI_LOGICAL, MPI_LOR, WORLD, ierror)
    call check(truth .eqv. .true., 'logical')
    word = merge('hello', '?????', rank == 0)
    call MPI_Bcast(word, 5, MPI_CHARACTER, 0, WORLD, ierror)
    call check(word == 'hello', 'characters')

    call MPI_Get_address(MPI_BOTTOM, addresses(1), ierror)
    call check(addresses(1) == 0, 'the address of the bottom')
    call MPI_Get_address(whole, addresses(1), ierror)
    call MPI_Get_address(fraction, addresses(2), ierror)
    call check(MPI_Aint_add(addresses(1), MPI_Aint_diff(addresses(2), addresses(1))) == addresses(2), 'addresses')
    call MPI_Type_create_struct(2, [1, 1], addresses, [MPI_INTEGER, MPI_DOUBLE_PRECISION], both, ierror)
    call MPI_Type_commit(both, ierror)
    whole = rank
    fraction = rank + 0.5
    call MPI_Bcast(MPI_BOTTOM, 1, both, 1, WORLD, ierror)
    call MPI_F_sync_reg(whole)
    call MPI_F_sync_reg(fraction)
    call check(whole == 1 .and. fraction == 1.5, 'from the bottom')
    call MPI_Type_free(both, ierror)

    call MPI_Buffer_attach(room, 400, ierror)
    call MPI_Bsend(rank, 1, MPI_INTEGER, next, 0, WORLD, ierror)
    call MPI_Recv(sums, 1, MPI_INTEGER, previous, 0, WORLD, MPI_STATUS_IGNORE, ierror)
    call MPI_Buffer_detach(detached, size, ierror)
    call check(sums(1) == previous .and. size == 400, 'buffered')
  end subroutine

  subroutine blocking_sections()
    integer :: grid(4, 5), expected(4, 5)
    grid = reshape(pattern(rank, 20), [4, 5])
    expected = reshape(pattern(previous, 20), [4, 5])
    expected(4, :) = expected(1, :)
    expected(:3, :) = grid(:3, :)
    expected(4, 5) = grid(4, 5)
    call MPI_Sendrecv(grid(1, :), 4, MPI_INTEGER, next, 0, grid(4, :), 4, MPI_INTEGER, previous, 0, WORLD, &
                      MPI_STATUS_IGNORE, ierror)
    call check(all(grid == expected), 'rows in a blocking call')
  end subroutine

  subroutine strings()
    character(MPI_MAX_OBJECT_NAME) :: name
    character(MPI_MAX_ERROR_STRING) :: text
    character(8) :: value
    integer :: length
    logical :: found
    HANDLE(MPI_Info) :: info
    HANDLE(MPI_Comm) :: comm
    call MPI_Comm_dup(WORLD, comm, ierror)
    call MPI_Comm_set_name(comm, 'a name   ', ierror)
    name = repeat('x', len(name))
    call MPI_Comm_get_name(comm, name, length, ierror)
    call check(name == 'a name' .and. length == 6, 'name')
    call MPI_Comm_set_name(comm, repeat('y', MPI_MAX_OBJECT_NAME), ierror)
    call MPI_Comm_get_name(comm, name, length, ierror)
    call check(verify(name, 'y') == 0 .and. length == len(name), 'the longest name')
    call MPI_Comm_free(comm, ierror)

    call MPI_Info_create(info, ierror)
    call MPI_Info_set(info, '  key  ', ' one two ', ierror)
    call MPI_Info_get_valuelen(info, 'key', length, found, ierror)
    call check(found .and. length == 7, 'the length of a value')
    call MPI_Info_get(info, 'key ', 8, value, found, ierror)
    call check(found .and. value == 'one two', 'value')
    call MPI_Info_get(info, 'other', 8, value, found, ierror)
    call check(.not. found .and. value == 'one two', 'no value')
    call MPI_Info_get_nthkey(info, 0, value, ierror)
    call check(value == 'key', 'key')
    call MPI_Info_free(info, ierror)
    call MPI_Error_string(MPI_ERR_TAG, text, length, ierror)
    call check(length > 0 .and. len_trim(text) == length, 'error string')
  end subroutine

  subroutine topologies()
    integer :: dims(2), coords(2), ins, outs
    logical :: periods(2), is_weighted
    HANDLE(MPI_Comm) :: comm
    call MPI_Cart_create(WORLD, 2, [ranks, 1], [.true., .false.], .false., comm, ierror)
    call MPI_Cart_get(comm, 2, dims, periods, coords, ierror)
    call check(all(periods .eqv. [.true., .false.]) .and. all(coords == [rank, 0]), 'cartesian')
    call MPI_Comm_free(comm, ierror)
    call MPI_Dist_graph_create_adjacent(WORLD, 1, [previous], MPI_UNWEIGHTED, 1, [next], MPI_UNWEIGHTED, &
                                        MPI_INFO_NULL, .false., comm, ierror)
    call MPI_Dist_graph_neighbors_count(comm, ins, outs, is_weighted, ierror)
    call check(ins == 1 .and. outs == 1 .and. .not. is_weighted, 'unweighted')
    call MPI_Comm_free(comm, ierror)
    call MPI_Dist_graph_create_adjacent(WORLD, 0, [0], MPI_WEIGHTS_EMPTY, 0, [0], MPI_WEIGHTS_EMPTY, &
                                        MPI_INFO_NULL, .false., comm, ierror)
    call MPI_Dist_graph_neighbors_count(comm, ins, outs, is_weighted, ierror)
    call check(ins == 0 .and. is_weighted, 'empty weights')
    call MPI_Comm_free(comm, ierror)
  end subroutine

  subroutine kinds_and_memory()
    complex(real64) :: numbers(2, 3)
    integer :: size, got
    integer, pointer :: exposed(:)
    type(c_ptr) :: address
    real(real64) :: before
    HANDLE(MPI_Datatype) :: datatype
    HANDLE(MPI_Win) :: win
    before = MPI_Wtime()
    call MPI_Sizeof(numbers, size, ierror)
    call MPI_Type_match_size(MPI_TYPECLASS_COMPLEX, size, datatype, ierror)
    call MPI_Type_size(datatype, size, ierror)
    call check(size == 16, 'sizeof')

    call MPI_Alloc_mem(40_wide, MPI_INFO_NULL, address, ierror)
    call c_f_pointer(address, exposed, [10])
    exposed = 1
    call MPI_Free_mem(exposed, ierror)
    call MPI_Win_allocate(8_wide, 4, MPI_INFO_NULL, WORLD, address, win, ierror)
    call c_f_pointer(address, exposed, [2])
    exposed = pattern(rank, 2)
    call MPI_Win_fence(0, win, ierror)
    call MPI_Get(got, 1, MPI_INTEGER, next, 1_wide, 1, MPI_INTEGER, win, ierror)
    call MPI_Win_fence(0, win, ierror)
    call MPI_F_sync_reg(got)
    call check(got == next * 1000 + 2, 'an allocated window')
    call MPI_Win_free(win, ierror)
    call check(MPI_Wtime() >= before .and. MPI_Wtick() > 0 .and. MPI_Wtick() < 1, 'time')
  end subroutine

  subroutine files()
    integer(MPI_OFFSET_KIND) :: offset
    integer :: values(4), all_values(4 * ranks), r
    character(MPI_MAX_DATAREP_STRING) :: representation
    character(20) :: name = 'numbers.dat'
    HANDLE(MPI_File) :: file
    HANDLE(MPI_Datatype) :: etype, filetype
    STATUS(status)
    call MPI_File_open(WORLD, name, MPI_MODE_CREATE + MPI_MODE_RDWR, MPI_INFO_NULL, file, ierror)
    call check(ierror == MPI_SUCCESS, 'open')
    call MPI_File_set_view(file, 8_MPI_OFFSET_KIND, MPI_INTEGER, MPI_INTEGER, 'native  ', MPI_INFO_NULL, ierror)
    call MPI_File_get_view(file, offset, etype, filetype, representation, ierror)
    call check(offset == 8 .and. representation == 'native', 'view')
    values = pattern(rank, 4)
    offset = 4 * rank
    call MPI_File_write_at_all(file, offset, values, 4, MPI_INTEGER, MPI_STATUS_IGNORE, ierror)
    call MPI_File_sync(file, ierror)
    call MPI_Barrier(WORLD, ierror)
    call MPI_File_sync(file, ierror)
    call MPI_File_read(file, all_values, size(all_values), MPI_INTEGER, status, ierror)
    call MPI_Get_count(status, MPI_INTEGER, r, ierror)
    call check(r == size(all_values), 'the count that was read')
    call check(all(all_values == [(pattern(r, 4), r = 0, ranks - 1)]), 'the numbers in a file')
    call MPI_File_close(file, ierror)
    call check(file == MPI_FILE_NULL, 'closed')
    call MPI_Barrier(WORLD, ierror)
    if (rank == 0) call MPI_File_delete('numbers.dat', MPI_INFO_NULL, ierror)
    call check(ierror == MPI_SUCCESS, 'the name of a file has no blanks')
  end subroutine
end module

module callbacks
  use common_ground
  implicit none
  integer(wide), parameter :: large = 2_wide**40
  integer(wide) :: deleted
  integer :: handled, released
  HANDLE(MPI_Comm) :: blamed
contains
  ! It does not commute: the digits come in the order of the ranks.
#ifdef F08
  subroutine append_digit(in, inout, count, datatype)
    type(c_ptr), value :: in, inout
    integer :: count
    type(MPI_Datatype) :: datatype
    integer, pointer :: left(:), right(:)
    call c_f_pointer(in, left, [count])
    call c_f_pointer(inout, right, [count])
#else
  subroutine append_digit(left, right, count, datatype)
    integer :: count, left(count), right(count), datatype
#endif
    call check(datatype == MPI_INTEGER, 'the datatype of an operation')
    right = left * merge(10, 100, right < 10) + right
  end subroutine

  subroutine operations()
    integer :: digits(2)
    logical :: commutes
    HANDLE(MPI_Op) :: op
    call MPI_Op_create(append_digit, .false., op, ierror)
    call MPI_Op_commutative(op, commutes, ierror)
    call MPI_Allreduce([rank + 1, 9 - rank], digits, 2, MPI_INTEGER, op, WORLD, ierror)
    call check(all(digits == [123, 987]) .and. .not. commutes, 'an operation')
    call MPI_Op_free(op, ierror)
  end subroutine

  subroutine add_extra(comm, key, extra, value, copy, flag, error)
    HANDLE(MPI_Comm) :: comm
    integer :: key, error
    integer(wide) :: extra, value, copy
    logical :: flag
    copy = value + extra
    flag = comm == WORLD
    error = MPI_SUCCESS
  end subroutine

  subroutine note_deletion(comm, key, value, extra, error)
    HANDLE(MPI_Comm) :: comm
    integer :: key, error
    integer(wide) :: value, extra
    deleted = value
    error = MPI_SUCCESS
  end subroutine

  subroutine attributes()
    integer :: own, kept, dropped
    integer, save :: exposed(4)
    integer(wide) :: value, address
    logical :: found
    HANDLE(MPI_Comm) :: comm
    HANDLE(MPI_Win) :: win
    call MPI_Comm_create_keyval(add_extra, note_deletion, own, 5_wide, ierror)
    call MPI_Comm_create_keyval(MPI_COMM_DUP_FN, MPI_COMM_NULL_DELETE_FN, kept, 0_wide, ierror)
    call MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, MPI_COMM_NULL_DELETE_FN, dropped, 0_wide, ierror)
    call MPI_Comm_set_attr(WORLD, own, large, ierror)
    call MPI_Comm_set_attr(WORLD, kept, -large, ierror)
    call MPI_Comm_set_attr(WORLD, dropped, 1_wide, ierror)
    call MPI_Comm_dup(WORLD, comm, ierror)
    call MPI_Comm_get_attr(comm, own, value, found, ierror)
    call check(found .and. value == large + 5, 'a copied attribute')
    call MPI_Comm_get_attr(comm, kept, value, found, ierror)
    call check(found .and. value == -large, 'a duplicated attribute')
    call MPI_Comm_get_attr(comm, dropped, value, found, ierror)
    call check(.not. found, 'an attribute that is not copied')
    call MPI_Comm_free(comm, ierror)
    call check(deleted == large + 5, 'deletion')
    call MPI_Comm_delete_attr(WORLD, own, ierror)
    call check(deleted == large, 'deletion by key')
    call MPI_Comm_free_keyval(own, ierror)
    call check(own == MPI_KEYVAL_INVALID, 'a freed key')

    call MPI_Comm_get_attr(WORLD, MPI_TAG_UB, value, found, ierror)
    call check(found .and. value == huge(0), 'the largest tag')
    call MPI_Win_create(exposed, 16_wide, 4, MPI_INFO_NULL, WORLD, win, ierror)
    call MPI_Get_address(exposed, address, ierror)
    call MPI_Win_get_attr(win, MPI_WIN_BASE, value, found, ierror)
    call check(value == address, 'the base of a window')
    call MPI_Win_get_attr(win, MPI_WIN_SIZE, value, found, ierror)
    call check(value == 16, 'the size of a window')
    call MPI_Win_get_attr(win, MPI_WIN_DISP_UNIT, value, found, ierror)
    call check(value == 4, 'the unit of a window')
    call MPI_Win_free(win, ierror)
  end subroutine

  subroutine note_error(comm, code)
    HANDLE(MPI_Comm) :: comm
    integer :: code
    blamed = comm
    call MPI_Error_class(code, handled, ierror)
  end subroutine

  subroutine note_file_error(file, code)
    HANDLE(MPI_File) :: file
    integer :: code
    call MPI_Error_class(code, handled, ierror)
  end subroutine

  subroutine error_handlers()
    integer :: error
    HANDLE(MPI_Comm) :: comm
    HANDLE(MPI_Errhandler) :: handler
    HANDLE(MPI_File) :: file
    call MPI_Comm_dup(WORLD, comm, ierror)
    call MPI_Comm_create_errhandler(note_error, handler, ierror)
    call MPI_Comm_set_errhandler(comm, handler, ierror)
    call MPI_Errhandler_free(handler, ierror)
    call MPI_Send(rank, 1, MPI_INTEGER, ranks, 0, comm, error)
    call check(error /= MPI_SUCCESS .and. handled == MPI_ERR_RANK .and. blamed == comm, 'a handler')
    call MPI_Comm_free(comm, ierror)

    call MPI_File_create_errhandler(note_file_error, handler, ierror)
    call MPI_File_set_errhandler(MPI_FILE_NULL, handler, ierror)
    call MPI_Errhandler_free(handler, ierror)
    call MPI_File_open(WORLD, 'absent', MPI_MODE_RDONLY, MPI_INFO_NULL, file, error)
    call check(error /= MPI_SUCCESS .and. handled == MPI_ERR_NO_SUCH_FILE, 'a handler for files')
    call MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_RETURN, ierror)
  end subroutine

  subroutine query(extra, status, error)
    integer(wide) :: extra
    STATUS(status)
    integer :: error
    FIELD(status, MPI_SOURCE) = 2
    FIELD(status, MPI_TAG) = int(extra - large)
    call MPI_Status_set_cancelled(status, .false., error)
    call MPI_Status_set_elements(status, MPI_INTEGER, 6, error)
  end subroutine

  subroutine release(extra, error)
    integer(wide) :: extra
    integer :: error
    released = released + int(extra - large)
    extra = 0
    error = MPI_SUCCESS
  end subroutine

  subroutine cancel(extra, is_complete, error)
    integer(wide) :: extra
    logical :: is_complete
    integer :: error
    released = merge(-1, 100, is_complete)
    error = MPI_SUCCESS
  end subroutine

  subroutine generalized_requests()
    integer(wide), save :: extra
    HANDLE(MPI_Request) :: request
    STATUS(status)
    extra = large + 7
    call MPI_Grequest_start(query, release, cancel, extra, request, ierror)
    call MPI_Cancel(request, ierror)
    call MPI_Grequest_complete(request, ierror)
    call MPI_Wait(request, status, ierror)
    call check_status(status, 2, 7, 6)
    call MPI_F_sync_reg(extra)
    call check(released == 107 .and. extra == 0, 'a generalized request')
  end subroutine

  ! The file has each integer in 8 bytes, with `extra` added.
#ifdef F08
  subroutine widen(items, datatype, count, bytes, position, extra, error)
    type(c_ptr), value :: items, bytes
    integer, pointer :: narrow(:)
    integer(int64), pointer :: stored(:)
#else
  subroutine widen(narrow, datatype, count, stored, position, extra, error)
    integer :: narrow(*)
    integer(int64) :: stored(*)
#endif
    HANDLE(MPI_Datatype) :: datatype
    integer :: count, error
    integer(MPI_OFFSET_KIND) :: position
    integer(wide) :: extra
#ifdef F08
    call c_f_pointer(items, narrow, [position + count])
    call c_f_pointer(bytes, stored, [count])
#endif
    stored(:count) = narrow(position + 1:position + count) + extra
    error = MPI_SUCCESS
  end subroutine

  subroutine stored_extent(datatype, extent, extra, error)
    HANDLE(MPI_Datatype) :: datatype
    integer(wide) :: extent, extra
    integer :: error
    extent = 8
    error = MPI_SUCCESS
  end subroutine

  subroutine representations()
    integer(MPI_OFFSET_KIND), parameter :: start = 0
    integer(int64) :: stored(3)
    logical, save :: is_registered = .false.
    HANDLE(MPI_File) :: file
    if (.not. is_registered) then
      call MPI_Register_datarep('wide ', MPI_CONVERSION_FN_NULL, widen, stored_extent, large, ierror)
      is_registered = ierror == MPI_SUCCESS
    end if
    call MPI_File_open(MPI_COMM_SELF, 'wide' // achar(48 + rank), &
                       MPI_MODE_CREATE + MPI_MODE_RDWR + MPI_MODE_DELETE_ON_CLOSE, MPI_INFO_NULL, file, ierror)
    call MPI_File_set_view(file, start, MPI_INTEGER, MPI_INTEGER, 'wide', MPI_INFO_NULL, ierror)
    call MPI_File_write(file, pattern(rank, 3), 3, MPI_INTEGER, MPI_STATUS_IGNORE, ierror)
    call MPI_File_set_view(file, start, MPI_BYTE, MPI_BYTE, 'native', MPI_INFO_NULL, ierror)
    call MPI_File_read(file, stored, 3, MPI_INTEGER8, MPI_STATUS_IGNORE, ierror)
    call check(all(stored == pattern(rank, 3) + large), 'a representation')
    call MPI_File_close(file, ierror)
  end subroutine
end module

#ifdef SECTIONS
#include "fortran_mpi_sections.inc"
#endif

program calls
  use messages
  use callbacks
#ifdef SECTIONS
  use sections
#endif
  implicit none
  integer :: round, provided
  logical :: is_started
  call MPI_Init_thread(MPI_THREAD_FUNNELED, provided, ierror)
  call MPI_Initialized(is_started, ierror)
  call check(is_started .and. provided == MPI_THREAD_FUNNELED, 'the start')
  call MPI_Comm_rank(WORLD, rank, ierror)
  call MPI_Comm_size(WORLD, ranks, ierror)
  next = modulo(rank + 1, ranks)
  previous = modulo(rank - 1, ranks)
  do round = 1, 3
    call run(statuses_and_indices)
    call run(special_buffers)
    call run(blocking_sections)
    call run(strings)
    call run(topologies)
    call run(kinds_and_memory)
    call run(files)
    call run(operations)
    call run(attributes)
    call run(error_handlers)
    call run(generalized_requests)
    call run(representations)
#ifdef SECTIONS
    call run(every_count)
    call run(derived_datatypes)
    call run(other_elements)
    call run(persistent)
    call run(collectives)
    call run(one_sided)
    call run(file_access)
    call run(refusals)
#endif
  end do
#ifdef F08
  call check(all([WORLD, MPI_COMM_SELF] /= MPI_COMM_NULL) .and. WORLD%MPI_VAL /= MPI_COMM_SELF%MPI_VAL, 'handles')
  call MPI_Finalize()
#else
  call MPI_Finalize(ierror)
#endif
contains
  ! Uneven work between the tests makes pauses land anywhere.
  subroutine run(test)
    interface
      subroutine test()
      end subroutine
    end interface
    call work(modulo(rank + round, 3) * 20000)
    call test()
    call MPI_Barrier(WORLD, ierror)
  end subroutine
end program
