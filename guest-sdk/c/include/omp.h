/* The OpenMP API: all of 4.5 for the host, and the 5.x calls in common use.
 *
 * Fortran's omp_lib is generated from this file, so the parameters have the standard's Fortran names. */
#ifndef ROVE_OMP_H
#define ROVE_OMP_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
#define ROVE_OMP_OPTIONAL = omp_null_allocator
extern "C" {
#else
#define ROVE_OMP_OPTIONAL
#endif

#define ROVE_OMP_LOGICAL int

#pragma clang system_header

/* Threads and teams */

typedef enum omp_sched_t {
    omp_sched_static = 1,
    omp_sched_dynamic = 2,
    omp_sched_guided = 3,
    omp_sched_auto = 4,
    omp_sched_monotonic = 0x80000000u
} omp_sched_t;

void omp_set_num_threads(int num_threads);
int omp_get_num_threads(void);
int omp_get_max_threads(void);
int omp_get_thread_num(void);
int omp_get_num_procs(void);
ROVE_OMP_LOGICAL omp_in_parallel(void);
void omp_set_dynamic(ROVE_OMP_LOGICAL dynamic_threads);
ROVE_OMP_LOGICAL omp_get_dynamic(void);
ROVE_OMP_LOGICAL omp_get_cancellation(void);
void omp_set_nested(ROVE_OMP_LOGICAL nested);
ROVE_OMP_LOGICAL omp_get_nested(void);
void omp_set_schedule(omp_sched_t kind, int chunk_size);
void omp_get_schedule(omp_sched_t *kind, int *chunk_size);
int omp_get_thread_limit(void);
int omp_get_supported_active_levels(void);
void omp_set_max_active_levels(int max_levels);
int omp_get_max_active_levels(void);
int omp_get_level(void);
int omp_get_active_level(void);
int omp_get_ancestor_thread_num(int level);
int omp_get_team_size(int level);

int omp_get_num_teams(void);
int omp_get_team_num(void);
void omp_set_num_teams(int num_teams);
int omp_get_max_teams(void);
void omp_set_teams_thread_limit(int thread_limit);
int omp_get_teams_thread_limit(void);

double omp_get_wtime(void);
double omp_get_wtick(void);
void omp_display_env(ROVE_OMP_LOGICAL verbose);

typedef enum omp_pause_resource_t { omp_pause_soft = 1, omp_pause_hard = 2 } omp_pause_resource_t;

int omp_pause_resource(omp_pause_resource_t kind, int device_num);
int omp_pause_resource_all(omp_pause_resource_t kind);

/* Tasks */

typedef enum omp_event_handle_t { rove_omp_event_max = UINTPTR_MAX } omp_event_handle_t;
typedef void *omp_depend_t;

ROVE_OMP_LOGICAL omp_in_final(void);
ROVE_OMP_LOGICAL omp_in_explicit_task(void);
int omp_get_max_task_priority(void);
void omp_fulfill_event(omp_event_handle_t event);

/* Locks */

/* They have the sizes and alignments of gcc's, so a struct that holds one is laid out as it is natively. */
typedef struct omp_lock_t { int state; } omp_lock_t;
typedef struct omp_nest_lock_t { int state, depth; long unused; } omp_nest_lock_t;

typedef enum omp_sync_hint_t {
    omp_sync_hint_none = 0,
    omp_sync_hint_uncontended = 1,
    omp_sync_hint_contended = 2,
    omp_sync_hint_nonspeculative = 4,
    omp_sync_hint_speculative = 8,
    omp_lock_hint_none = omp_sync_hint_none,
    omp_lock_hint_uncontended = omp_sync_hint_uncontended,
    omp_lock_hint_contended = omp_sync_hint_contended,
    omp_lock_hint_nonspeculative = omp_sync_hint_nonspeculative,
    omp_lock_hint_speculative = omp_sync_hint_speculative
} omp_sync_hint_t;
typedef omp_sync_hint_t omp_lock_hint_t;

void omp_init_lock(omp_lock_t *svar);
void omp_init_lock_with_hint(omp_lock_t *svar, omp_sync_hint_t hint);
void omp_destroy_lock(omp_lock_t *svar);
void omp_set_lock(omp_lock_t *svar);
void omp_unset_lock(omp_lock_t *svar);
ROVE_OMP_LOGICAL omp_test_lock(omp_lock_t *svar);
void omp_init_nest_lock(omp_nest_lock_t *nvar);
void omp_init_nest_lock_with_hint(omp_nest_lock_t *nvar, omp_sync_hint_t hint);
void omp_destroy_nest_lock(omp_nest_lock_t *nvar);
void omp_set_nest_lock(omp_nest_lock_t *nvar);
void omp_unset_nest_lock(omp_nest_lock_t *nvar);
int omp_test_nest_lock(omp_nest_lock_t *nvar);

/* Places: there are none, since threads move between cores and hosts. */

typedef enum omp_proc_bind_t {
    omp_proc_bind_false = 0,
    omp_proc_bind_true = 1,
    omp_proc_bind_master = 2,
    omp_proc_bind_primary = omp_proc_bind_master,
    omp_proc_bind_close = 3,
    omp_proc_bind_spread = 4
} omp_proc_bind_t;

omp_proc_bind_t omp_get_proc_bind(void);
int omp_get_num_places(void);
int omp_get_place_num_procs(int place_num);
void omp_get_place_proc_ids(int place_num, int ids[]);
int omp_get_place_num(void);
int omp_get_partition_num_places(void);
void omp_get_partition_place_nums(int place_nums[]);

#define ROVE_OMP_NO_AFFINITY \
    __attribute__((unavailable("Rove moves threads between cores, so they have no affinity")))
void omp_set_affinity_format(const char *format) ROVE_OMP_NO_AFFINITY;
size_t omp_get_affinity_format(char *buffer, size_t size) ROVE_OMP_NO_AFFINITY;
void omp_display_affinity(const char *format) ROVE_OMP_NO_AFFINITY;
size_t omp_capture_affinity(char *buffer, size_t size, const char *format) ROVE_OMP_NO_AFFINITY;

/* Devices: the host is the only one. */

enum { omp_initial_device = -1, omp_invalid_device = -2 };

void omp_set_default_device(int device_num);
int omp_get_default_device(void);
int omp_get_num_devices(void);
int omp_get_device_num(void);
ROVE_OMP_LOGICAL omp_is_initial_device(void);
int omp_get_initial_device(void);
void *omp_target_alloc(size_t size, int device_num);
void omp_target_free(void *device_ptr, int device_num);
int omp_target_is_present(const void *ptr, int device_num);
int omp_target_memcpy(void *dst, const void *src, size_t length, size_t dst_offset,
                      size_t src_offset, int dst_device_num, int src_device_num);
int omp_target_memcpy_rect(void *dst, const void *src, size_t element_size, int num_dims,
                           const size_t volume[], const size_t dst_offsets[],
                           const size_t src_offsets[], const size_t dst_dimensions[],
                           const size_t src_dimensions[], int dst_device_num, int src_device_num);
int omp_target_associate_ptr(const void *host_ptr, const void *device_ptr, size_t size,
                             size_t device_offset, int device_num);
int omp_target_disassociate_ptr(const void *ptr, int device_num);

/* Allocators: every memory space is the heap. */

typedef uintptr_t omp_uintptr_t;

typedef enum omp_allocator_handle_t {
    omp_null_allocator = 0,
    omp_default_mem_alloc,
    omp_large_cap_mem_alloc,
    omp_const_mem_alloc,
    omp_high_bw_mem_alloc,
    omp_low_lat_mem_alloc,
    omp_cgroup_mem_alloc,
    omp_pteam_mem_alloc,
    omp_thread_mem_alloc,
    rove_omp_allocator_max = UINTPTR_MAX
} omp_allocator_handle_t;

typedef enum omp_memspace_handle_t {
    omp_default_mem_space = 0,
    omp_large_cap_mem_space,
    omp_const_mem_space,
    omp_high_bw_mem_space,
    omp_low_lat_mem_space,
    rove_omp_memspace_max = UINTPTR_MAX
} omp_memspace_handle_t;

typedef enum omp_alloctrait_key_t {
    omp_atk_sync_hint = 1,
    omp_atk_alignment,
    omp_atk_access,
    omp_atk_pool_size,
    omp_atk_fallback,
    omp_atk_fb_data,
    omp_atk_pinned,
    omp_atk_partition
} omp_alloctrait_key_t;

typedef enum omp_alloctrait_value_t {
    omp_atv_false = 0,
    omp_atv_true = 1,
    omp_atv_contended = 3,
    omp_atv_uncontended,
    omp_atv_serialized,
    omp_atv_sequential = omp_atv_serialized,
    omp_atv_private,
    omp_atv_all,
    omp_atv_thread,
    omp_atv_pteam,
    omp_atv_cgroup,
    omp_atv_default_mem_fb,
    omp_atv_null_fb,
    omp_atv_abort_fb,
    omp_atv_allocator_fb,
    omp_atv_environment,
    omp_atv_nearest,
    omp_atv_blocked,
    omp_atv_interleaved
} omp_alloctrait_value_t;
#define omp_atv_default ((omp_uintptr_t)-1)

typedef struct omp_alloctrait_t {
    omp_alloctrait_key_t key;
    omp_uintptr_t value;
} omp_alloctrait_t;

omp_allocator_handle_t omp_init_allocator(omp_memspace_handle_t memspace, int ntraits,
                                          const omp_alloctrait_t traits[]);
void omp_destroy_allocator(omp_allocator_handle_t allocator);
void omp_set_default_allocator(omp_allocator_handle_t allocator);
omp_allocator_handle_t omp_get_default_allocator(void);
void *omp_alloc(size_t size, omp_allocator_handle_t allocator ROVE_OMP_OPTIONAL);
void *omp_aligned_alloc(size_t alignment, size_t size,
                        omp_allocator_handle_t allocator ROVE_OMP_OPTIONAL);
void *omp_calloc(size_t nmemb, size_t size, omp_allocator_handle_t allocator ROVE_OMP_OPTIONAL);
void *omp_aligned_calloc(size_t alignment, size_t nmemb, size_t size,
                         omp_allocator_handle_t allocator ROVE_OMP_OPTIONAL);
void *omp_realloc(void *ptr, size_t size, omp_allocator_handle_t allocator ROVE_OMP_OPTIONAL,
                  omp_allocator_handle_t free_allocator ROVE_OMP_OPTIONAL);
void omp_free(void *ptr, omp_allocator_handle_t allocator ROVE_OMP_OPTIONAL);

#ifdef __cplusplus
}
#endif

#undef ROVE_OMP_LOGICAL
#undef ROVE_OMP_NO_AFFINITY
#undef ROVE_OMP_OPTIONAL

#endif
