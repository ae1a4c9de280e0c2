/* Groups: ordered sets of the world's ranks. */
#include "library.h"

static struct table groups = {GROUP, .first = 1};
static struct group empty = {.users = 1};

struct group *new_group(int size) {
    struct group *group = allocate(2 + (int64_t)size, sizeof(int));
    if (group)
        *group = (struct group){1, size};
    return group;
}

struct group *group_of_range(int first, int end) {
    struct group *group = new_group(end - first);
    for (int rank = first; group && rank < end; rank++)
        group->ranks[rank - first] = rank;
    return group;
}

struct group *find_group(MPI_Group group) { return group == MPI_GROUP_EMPTY ? &empty : look_up(&groups, group); }

void release_group(struct group *group) {
    if (group && was_last(&group->users))
        free(group);
}

int name_group(struct group *group, MPI_Group *handle) {
    NEED(handle, ARG);
    *handle = MPI_GROUP_EMPTY;
    if (group->size > 0) {
        TRY(add_entry(&groups, group, handle));
        retain(&group->users);
    }
    return MPI_SUCCESS;
}

int rank_in(const struct group *group, int world_rank) {
    /* Most groups start as the world does. */
    if (world_rank < group->size && group->ranks[world_rank] == world_rank)
        return world_rank;
    for (int rank = 0; rank < group->size; rank++)
        if (group->ranks[rank] == world_rank)
            return rank;
    return MPI_UNDEFINED;
}

int compare_groups(const struct group *left, const struct group *right) {
    if (left->size != right->size)
        return MPI_UNEQUAL;
    if (!memcmp(left->ranks, right->ranks, left->size * sizeof(int)))
        return MPI_IDENT;
    for (int rank = 0; rank < left->size; rank++)
        if (rank_in(right, left->ranks[rank]) == MPI_UNDEFINED)
            return MPI_UNEQUAL;
    return MPI_SIMILAR;
}

int MPI_Group_size(MPI_Group group, int *size) {
    REQUIRE(WORLD, find_group(group), GROUP);
    ANSWER(WORLD, size, find_group(group)->size);
}

int MPI_Group_rank(MPI_Group group, int *rank) {
    REQUIRE(WORLD, find_group(group), GROUP);
    ANSWER(WORLD, rank, rank_in(find_group(group), own_place.rank));
}

int MPI_Group_translate_ranks(MPI_Group from, int count, const int *ranks, MPI_Group to, int *translated) {
    const struct group *source = find_group(from), *target = find_group(to);
    REQUIRE(WORLD, source && target, GROUP);
    REQUIRE(WORLD, count == 0 || (count > 0 && ranks && translated), ARG);
    for (int index = 0; index < count; index++) {
        int rank = ranks[index];
        REQUIRE(WORLD, rank == MPI_PROC_NULL || (rank >= 0 && rank < source->size), RANK);
        translated[index] = rank == MPI_PROC_NULL ? rank : rank_in(target, source->ranks[rank]);
    }
    return MPI_SUCCESS;
}

int MPI_Group_compare(MPI_Group left, MPI_Group right, int *result) {
    REQUIRE(WORLD, find_group(left) && find_group(right), GROUP);
    ANSWER(WORLD, result, compare_groups(find_group(left), find_group(right)));
}

/* All of `start`, and then those of `candidates` that are in `other`, or those that are not. */
static int sift(MPI_Group start, MPI_Group candidates, MPI_Group other, bool wanted_in_other, MPI_Group *result) {
    const struct group *head = find_group(start), *tail = find_group(candidates), *sieve = find_group(other);
    NEED(head && tail && sieve, GROUP);
    TEMPORARY_GROUP struct group *group = new_group(head->size + tail->size);
    NEED(group, NO_MEM);
    memcpy(group->ranks, head->ranks, (group->size = head->size) * sizeof(int));
    for (int rank = 0; rank < tail->size; rank++)
        if ((rank_in(sieve, tail->ranks[rank]) != MPI_UNDEFINED) == wanted_in_other)
            group->ranks[group->size++] = tail->ranks[rank];
    return name_group(group, result);
}

int MPI_Group_union(MPI_Group left, MPI_Group right, MPI_Group *newgroup) {
    return RAISE(WORLD, sift(left, right, left, false, newgroup));
}

int MPI_Group_intersection(MPI_Group left, MPI_Group right, MPI_Group *newgroup) {
    return RAISE(WORLD, sift(MPI_GROUP_EMPTY, left, right, true, newgroup));
}

int MPI_Group_difference(MPI_Group left, MPI_Group right, MPI_Group *newgroup) {
    return RAISE(WORLD, sift(MPI_GROUP_EMPTY, left, right, false, newgroup));
}

/* The ranks that are listed, or all others. An entry is a rank, or a first, a last and a stride. */
static int select_ranks(MPI_Group handle, int count, const int *list, bool are_ranges, bool includes,
                        MPI_Group *result) {
    const struct group *all = find_group(handle);
    NEED(all, GROUP);
    NEED(count == 0 || (count > 0 && list), ARG);
    TEMPORARY_GROUP struct group *group = new_group(all->size);
    TEMPORARY bool *is_listed = allocate(all->size, sizeof *is_listed);
    NEED(group && is_listed, NO_MEM);
    group->size = 0;
    for (int index = 0; index < count; index++, list += are_ranges ? 3 : 1) {
        int64_t rank = list[0], last = list[are_ranges], stride = are_ranges ? list[2] : 1;
        NEED(stride != 0, ARG);
        for (; stride > 0 ? rank <= last : rank >= last; rank += stride) {
            NEED(rank >= 0 && rank < all->size && !is_listed[rank], RANK);
            is_listed[rank] = true;
            if (includes)
                group->ranks[group->size++] = all->ranks[rank];
        }
    }
    for (int rank = 0; !includes && rank < all->size; rank++)
        if (!is_listed[rank])
            group->ranks[group->size++] = all->ranks[rank];
    return name_group(group, result);
}

int MPI_Group_incl(MPI_Group group, int count, const int *ranks, MPI_Group *newgroup) {
    return RAISE(WORLD, select_ranks(group, count, ranks, false, true, newgroup));
}

int MPI_Group_excl(MPI_Group group, int count, const int *ranks, MPI_Group *newgroup) {
    return RAISE(WORLD, select_ranks(group, count, ranks, false, false, newgroup));
}

int MPI_Group_range_incl(MPI_Group group, int count, int ranges[][3], MPI_Group *newgroup) {
    return RAISE(WORLD, select_ranks(group, count, (const int *)ranges, true, true, newgroup));
}

int MPI_Group_range_excl(MPI_Group group, int count, int ranges[][3], MPI_Group *newgroup) {
    return RAISE(WORLD, select_ranks(group, count, (const int *)ranges, true, false, newgroup));
}

int MPI_Group_free(MPI_Group *handle) {
    struct group *group = handle ? find_group(*handle) : NULL;
    REQUIRE(WORLD, group, GROUP);
    if (group != &empty) {
        set_entry(&groups, *handle, NULL);
        release_group(group);
    }
    *handle = MPI_GROUP_NULL;
    return MPI_SUCCESS;
}
