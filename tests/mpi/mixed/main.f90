! Hands MPI's objects to the functions of helpers.c, and checks what comes back.
program mixed
  use, intrinsic :: iso_c_binding
  use mpi_f08
  implicit none
  interface
    subroutine look_in_c(comm, key, status, ignored, request, address) bind(c)
      import
      type(MPI_Comm) :: comm
      integer(c_int), value :: key
      type(MPI_Status) :: status, ignored
      type(MPI_Request) :: request
      integer(c_intptr_t) :: address
    end subroutine
  end interface
  integer, asynchronous :: rows(2, 3) = 0, ones(3) = 1
  integer :: key, count, integers(MPI_STATUS_SIZE)
  integer(MPI_ADDRESS_KIND) :: value, address
  logical :: found
  type(MPI_Comm) :: comm
  type(MPI_Status) :: status, again
  type(MPI_Request) :: request
  call MPI_Init()
  call MPI_Comm_create_keyval(MPI_COMM_DUP_FN, MPI_COMM_NULL_DELETE_FN, key, 0_MPI_ADDRESS_KIND)
  call MPI_Comm_set_attr(MPI_COMM_WORLD, key, -42_MPI_ADDRESS_KIND)
  call MPI_Comm_dup(MPI_COMM_WORLD, comm)
  call MPI_Sendrecv_replace(ones, 2, MPI_INTEGER, 0, 9, 0, 9, MPI_COMM_SELF, status)
  call MPI_Iallreduce(ones, rows(2, :), 3, MPI_INTEGER, MPI_SUM, comm, request)

  call look_in_c(comm, key, status, MPI_STATUS_IGNORE, request, address)

  if (request /= MPI_REQUEST_NULL .or. any(rows(1, :) /= 0) .or. any(rows(2, :) /= 2)) error stop 'the section'
  call MPI_Comm_get_attr(comm, key, value, found)
  if (value /= address) error stop 'an attribute from C'
  call MPI_Status_f082f(status, integers)
  call MPI_Status_f2f08(integers, again)
  call MPI_Get_count(again, MPI_INTEGER, count)
  if (integers(MPI_TAG) /= 10 .or. count /= 5) error stop 'the status'
  call MPI_Finalize()
end program
