! The part of omp_lib that omp.h does not say. Each kind is the size of C's type.
integer(4), parameter :: openmp_version = 201811

integer(4), parameter :: omp_integer_kind = 4, omp_logical_kind = 4, omp_real_kind = 4
integer(4), parameter :: omp_sched_kind = 4, omp_proc_bind_kind = 4, omp_pause_resource_kind = 4
integer(4), parameter :: omp_sync_hint_kind = 4, omp_lock_hint_kind = 4
! A nested lock uses only the first half of C's.
integer(4), parameter :: omp_lock_kind = 4, omp_nest_lock_kind = 8
integer(4), parameter :: omp_event_handle_kind = 8, omp_depend_kind = 8
integer(4), parameter :: omp_allocator_handle_kind = 8, omp_memspace_handle_kind = 8
integer(4), parameter :: omp_alloctrait_key_kind = 4, omp_alloctrait_val_kind = 8

integer(omp_alloctrait_val_kind), parameter :: omp_atv_default = -1

type, bind(c) :: omp_alloctrait
  integer(omp_alloctrait_key_kind) :: key
  integer(omp_alloctrait_val_kind) :: value
end type
