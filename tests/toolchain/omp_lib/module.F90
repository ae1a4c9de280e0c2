! The calls of omp_lib, with arguments of the default kinds. It runs with three threads.
#define CHECK(condition) if (.not. (condition)) error stop __LINE__
program module
  use, intrinsic :: iso_c_binding
  use, intrinsic :: omp_lib
  implicit none
  integer :: chunk, device
  integer(omp_sched_kind) :: kind
  integer(omp_allocator_handle_kind) :: allocator
  integer(c_int), target :: word
  integer(c_int), pointer :: copy
  type(c_ptr) :: memory

  CHECK(openmp_version == _OPENMP)
  CHECK(omp_get_max_threads() == 3 .and. .not. omp_in_parallel() .and. .not. omp_get_dynamic())
  call omp_set_dynamic(.true.)
  CHECK(omp_get_dynamic() .eqv. .true.)
  call omp_set_dynamic(dynamic_threads=.false.)
  call omp_set_num_threads(num_threads=2)
  call omp_set_max_active_levels(2)
  CHECK(omp_get_nested() .and. omp_get_max_active_levels() == 2)
  !$omp parallel
  !$omp parallel num_threads(1)
  CHECK(omp_get_level() == 2 .and. omp_get_active_level() == 1 .and. omp_in_parallel())
  CHECK(omp_get_team_size(1) == 2 .and. omp_get_team_size(7) == -1)
  CHECK(omp_get_ancestor_thread_num(level=2) == 0)
  !$omp end parallel
  !$omp end parallel

  chunk = -1
  call omp_set_schedule(ior(omp_sched_guided, omp_sched_monotonic), 5)
  call omp_get_schedule(kind, chunk)
  CHECK(kind == ior(omp_sched_guided, omp_sched_monotonic) .and. chunk == 5)
  CHECK(omp_get_wtime() >= 0 .and. omp_get_wtick() > 0 .and. omp_get_wtick() < 1e-2)
  CHECK(omp_get_proc_bind() == omp_proc_bind_false .and. omp_get_num_places() == 0)
  CHECK(omp_get_num_devices() == 0 .and. omp_is_initial_device() .and. .not. omp_in_final())

  allocator = omp_init_allocator(omp_default_mem_space, 1, [omp_alloctrait(omp_atk_alignment, 4096)])
  memory = omp_alloc(4_c_size_t, allocator)
  CHECK(c_associated(memory) .and. mod(transfer(memory, 0_c_intptr_t), 4096_c_intptr_t) == 0)
  word = 42
  device = omp_get_initial_device()
  CHECK(omp_target_memcpy(memory, c_loc(word), 4_c_size_t, 0_c_size_t, 0_c_size_t, int(device, c_int), int(device, c_int)) == 0)
  call c_f_pointer(memory, copy)
  CHECK(copy == 42)
  call omp_free(memory, allocator)
  call omp_destroy_allocator(allocator)
  call included()
  call included_in_fixed_form()
  call declared()
  print '(a)', 'right'
end program

subroutine included()
  implicit none
  include 'omp_lib.h'
  integer(4) :: short
  integer(8) :: long
  call omp_init_lock_with_hint(short, omp_sync_hint_uncontended)
  call omp_init_lock(long)
  CHECK(omp_test_lock(short) .and. omp_test_lock(long))
  CHECK(.not. (omp_test_lock(short) .or. omp_test_lock(long)))
  call with_only_kinds(omp_nest_lock_kind)
contains
  subroutine with_only_kinds(expected)
    use omp_lib_kinds, only: from_module => omp_nest_lock_kind
    integer(4), intent(in) :: expected
    CHECK(from_module == expected)
  end subroutine
end subroutine
