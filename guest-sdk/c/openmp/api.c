/* The omp_* calls on threads, teams, places and time. */
#include "host.h"

#include <stdio.h>
#include <time.h>

#define GETTER(name, property) \
    int name(void) { return host(get)(property, 0); }
#define SETTER(name, property) \
    void name(int value) { host(set)(property, value); }

GETTER(omp_get_max_threads, MAX_THREADS)
SETTER(omp_set_num_threads, MAX_THREADS)
GETTER(omp_get_num_procs, PROCESSORS)
GETTER(omp_get_dynamic, DYNAMIC)
SETTER(omp_set_dynamic, DYNAMIC)
GETTER(omp_get_cancellation, CANCELLATION)
GETTER(omp_get_thread_limit, THREAD_LIMIT)
GETTER(omp_get_supported_active_levels, SUPPORTED_ACTIVE_LEVELS)
GETTER(omp_get_max_active_levels, MAX_ACTIVE_LEVELS)
SETTER(omp_set_max_active_levels, MAX_ACTIVE_LEVELS)
GETTER(omp_get_level, LEVEL)
GETTER(omp_get_active_level, ACTIVE_LEVEL)
GETTER(omp_get_num_teams, LEAGUE_SIZE)
GETTER(omp_get_team_num, LEAGUE_NUMBER)
GETTER(omp_get_max_teams, MAX_LEAGUE_SIZE)
SETTER(omp_set_num_teams, MAX_LEAGUE_SIZE)
GETTER(omp_get_teams_thread_limit, LEAGUE_THREAD_LIMIT)
SETTER(omp_set_teams_thread_limit, LEAGUE_THREAD_LIMIT)
GETTER(omp_get_default_device, DEFAULT_DEVICE)
SETTER(omp_set_default_device, DEFAULT_DEVICE)
GETTER(omp_in_final, IN_FINAL)
GETTER(omp_in_explicit_task, IN_EXPLICIT_TASK)
GETTER(omp_get_max_task_priority, MAX_TASK_PRIORITY)

int omp_get_thread_num(void) { return host(thread_number)(); }
int omp_get_num_threads(void) { return host(team_size)(); }
int omp_in_parallel(void) { return omp_get_active_level() > 0; }
int omp_get_ancestor_thread_num(int level) { return host(get)(ANCESTOR_THREAD_NUMBER, level); }
int omp_get_team_size(int level) { return host(get)(ANCESTOR_TEAM_SIZE, level); }
int omp_get_nested(void) { return omp_get_max_active_levels() > 1; }

void omp_set_nested(int nested) {
    if (!nested != !omp_get_nested())
        omp_set_max_active_levels(nested ? omp_get_supported_active_levels() : 1);
}

void omp_set_schedule(omp_sched_t kind, int chunk) {
    host(set)(SCHEDULE_KIND, kind);
    host(set)(SCHEDULE_CHUNK, chunk);
}

void omp_get_schedule(omp_sched_t *kind, int *chunk) {
    *kind = host(get)(SCHEDULE_KIND, 0);
    *chunk = host(get)(SCHEDULE_CHUNK, 0);
}

void omp_display_env(int verbose) {
    char text[host(describe_environment)(NULL, 0)];
    host(describe_environment)(text, sizeof text);
    fwrite(text, 1, sizeof text, stderr);
}

/* Idle workers hold no core, so there is nothing to release. */
int omp_pause_resource_all(omp_pause_resource_t kind) { return 0; }
int omp_pause_resource(omp_pause_resource_t kind, int device) { return device != omp_get_initial_device(); }

static double seconds(int (*read)(clockid_t, struct timespec *)) {
    struct timespec time;
    read(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec * 1e-9;
}

double omp_get_wtime(void) { return seconds(clock_gettime); }
double omp_get_wtick(void) { return seconds(clock_getres); }

/* The standard's answers for an empty list of places. */
omp_proc_bind_t omp_get_proc_bind(void) { return omp_proc_bind_false; }
int omp_get_num_places(void) { return 0; }
int omp_get_place_num_procs(int place) { return 0; }
void omp_get_place_proc_ids(int place, int *ids) {}
int omp_get_place_num(void) { return -1; }
int omp_get_partition_num_places(void) { return 0; }
void omp_get_partition_place_nums(int *places) {}
