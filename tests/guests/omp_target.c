/* Teams and target regions run on the host; the device and allocator calls. */
#include "check.h"
#include <omp.h>
#include <string.h>

static void leagues(void) {
    int seen[3] = {0}, visits[101] = {0}, sum = 0, last = 0;
#pragma omp teams num_teams(3) thread_limit(2)
    {
        int team = omp_get_team_num();
#pragma omp parallel num_threads(5)
        {
            CHECK(omp_get_num_teams() == 3 && omp_get_team_num() == team);
            CHECK(omp_get_num_threads() == 2 && omp_get_level() == 1 && omp_get_thread_limit() == 2);
#pragma omp atomic
            seen[team]++;
        }
    }
    CHECK(seen[0] == 2 && seen[1] == 2 && seen[2] == 2 && omp_get_num_teams() == 1);
#define DISTRIBUTE(...)                                                                                    \
    PRAGMA(omp target teams distribute __VA_ARGS__ reduction(+ : sum) lastprivate(last) map(sum, last))    \
    for (int i = 0; i < 101; i++)                                                                          \
        slowly_increment(&visits[i]), sum += i, last = i;                                                  \
    CHECK(last == 100);                                                                                    \
    last = 0;
    DISTRIBUTE(num_teams(3))
    DISTRIBUTE(num_teams(3) dist_schedule(static, 7))
    DISTRIBUTE(parallel for)
    DISTRIBUTE(parallel for num_teams(2) schedule(dynamic, 4))
    DISTRIBUTE(parallel for num_teams(2) dist_schedule(static, 20) schedule(static, 3))
    DISTRIBUTE(parallel for num_teams(2) dist_schedule(static, 20) schedule(guided))
    for (int i = 0; i < 101; i++)
        CHECK(visits[i] == 6);
    CHECK(sum == 6 * 5050);
}

static void targets(void) {
    int data[4] = {1, 2, 3, 4}, copied = 5;
#pragma omp target data map(data)
    {
#pragma omp target nowait depend(out : data)
        data[0] = 10 * omp_is_initial_device(), copied = 6;
#pragma omp target update from(data) depend(in : data)
#pragma omp target parallel for depend(inout : data)
        for (int i = 1; i < 4; i++)
            data[i] += data[0];
    }
    CHECK(data[0] == 10 && data[3] == 14 && copied == 5);
}

static void device_memory(void) {
    int host = omp_get_initial_device(), from[3][4] = {{0}, {0, 5, 6}, {0, 7, 8}}, to[2][3] = {{0}};
    int *memory = omp_target_alloc(sizeof from, host);
    CHECK(omp_get_num_devices() == 0 && memory && !omp_target_alloc(4, 9));
    CHECK(omp_target_memcpy(memory, from, sizeof from, 0, 0, host, host) == 0);
    size_t volume[] = {2, 2}, to_offsets[] = {0, 1}, from_offsets[] = {1, 1}, to_extents[] = {2, 3}, from_extents[] = {3, 4};
    CHECK(omp_target_memcpy_rect(to, memory, sizeof(int), 2, volume, to_offsets, from_offsets, to_extents, from_extents, host, host) == 0);
    CHECK(to[0][0] == 0 && to[0][1] == 5 && to[0][2] == 6 && to[1][1] == 7 && to[1][2] == 8);
    omp_target_free(memory, host);
}

static void allocators(void) {
    omp_alloctrait_t traits[] = {{omp_atk_alignment, 256}, {omp_atk_pool_size, 1000}, {omp_atk_fallback, omp_atv_null_fb}};
    omp_allocator_handle_t pool = omp_init_allocator(omp_default_mem_space, 3, traits);
    char *first = omp_calloc(6, 100, pool);
    CHECK(first && (uintptr_t)first % 256 == 0 && first[599] == 0 && !omp_alloc(600, pool));
    strcpy(first, "kept");
    first = omp_realloc(first, 5000, omp_default_mem_alloc, pool);
    CHECK(strcmp(first, "kept") == 0);
    omp_free(first, omp_default_mem_alloc);
    int own;
#pragma omp parallel private(own) allocate(pool : own)
    CHECK((uintptr_t)&own % 256 == 0);
    omp_destroy_allocator(pool);
}

int main(void) {
    CHECK(omp_get_num_places() == 0 && omp_get_proc_bind() == omp_proc_bind_false);
    for (int round = 0; round < 60; round++) {
        leagues();
        targets();
        device_memory();
        allocators();
        int went_on = 0;
#pragma omp parallel reduction(+ : went_on)
        {
#pragma omp cancel parallel
            went_on++;
        }
        CHECK(went_on == 4 && !omp_get_cancellation());
    }
}
