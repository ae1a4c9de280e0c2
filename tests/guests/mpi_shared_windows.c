// ranks: 3
/* A table in a shared window of each node, as programs make it; the hints of windows; and MPI_INFO_ENV. */
#include "mpi_check.h"

static int has(MPI_Info info, const char *key, const char *expected) {
    char value[MPI_MAX_INFO_VAL + 1];
    int is_set;
    MPI_Info_get(info, key, MPI_MAX_INFO_VAL, value, &is_set);
    return expected ? is_set && !strcmp(value, expected) : !is_set;
}

static void table_of_each_node(void) {
    MPI_Comm node;
    MPI_Win win;
    MPI_Aint bytes;
    int place, neighbours, unit, *own, *table, *flavor, flag, one = 1;
    MPI_Comm_split_type(WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    MPI_Comm_rank(node, &place);
    MPI_Comm_size(node, &neighbours);
    MPI_Win_allocate_shared(place ? 0 : LARGE * sizeof(int), sizeof(int), MPI_INFO_NULL, node, &own, &win);
    MPI_Win_shared_query(win, MPI_PROC_NULL, &bytes, &unit, &table);
    MPI_Win_get_attr(win, MPI_WIN_CREATE_FLAVOR, &flavor, &flag);
    CHECK(bytes == LARGE * sizeof(int) && unit == sizeof(int) && *flavor == MPI_WIN_FLAVOR_SHARED);
    MPI_Win_fence(0, win);
    for (int index = place; index < LARGE; index += neighbours)
        table[index] = 5000 + index;
    MPI_Win_fence(0, win);
    CHECK(is_pattern(table, LARGE, 5));
    MPI_Win_fence(0, win);
    MPI_Accumulate(&one, 1, MPI_INT, 0, 3, 1, MPI_INT, MPI_SUM, win);
    MPI_Win_fence(0, win);
    CHECK(table[3] == 5003 + neighbours);
    MPI_Win_free(&win);
    MPI_Comm_free(&node);
}

static void hints(void) {
    MPI_Info given, used;
    MPI_Win win;
    MPI_Info_create(&given);
    MPI_Info_set(given, "same_size", "true");
    MPI_Info_set(given, "unheard_of", "true");
    MPI_Win_allocate(8, 1, given, WORLD, &(void *){NULL}, &win);
    MPI_Info_set(given, "accumulate_ordering", "none");
    MPI_Win_set_info(win, given);
    MPI_Win_get_info(win, &used);
    CHECK(has(used, "same_size", "true") && has(used, "accumulate_ordering", "none"));
    CHECK(has(used, "no_locks", "false") && has(used, "unheard_of", NULL));
    MPI_Info_free(&used);
    MPI_Info_free(&given);
    MPI_Win_free(&win);
    CHECK(has(MPI_INFO_ENV, "maxprocs", "3") && has(MPI_INFO_ENV, "thread_level", "MPI_THREAD_SINGLE"));
    CHECK(!has(MPI_INFO_ENV, "command", NULL) && has(MPI_INFO_ENV, "argv", NULL));
}

static void refusals(void) {
    MPI_Win win;
    void *base;
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    FAILS(MPI_Win_allocate_shared(8, 1, MPI_INFO_NULL, WORLD, &base, &win), RMA_SHARED);
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_ARE_FATAL);
    MPI_Win_allocate(8, 1, MPI_INFO_NULL, WORLD, &base, &win);
    MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);
    FAILS(MPI_Win_shared_query(win, 0, &(MPI_Aint){0}, &(int){0}, &base), RMA_FLAVOR);
    MPI_Win_free(&win);
}

RUN(10, table_of_each_node, hints, refusals)
