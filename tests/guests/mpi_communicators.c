// ranks: 5
#include "mpi_check.h"

static int has_members(MPI_Group group, const int *expected, int count) {
    MPI_Group world;
    int members, ranks[5];
    MPI_Comm_group(WORLD, &world);
    MPI_Group_size(group, &members);
    MPI_Group_translate_ranks(group, members, (int[]){0, 1, 2, 3, 4}, world, ranks);
    MPI_Group_free(&world);
    MPI_Group_free(&group);
    return members == count && !memcmp(ranks, expected, count * sizeof(int));
}

#define HAS(group, ...) has_members(group, (int[]){__VA_ARGS__}, COUNT(((int[]){__VA_ARGS__})))

static int sum_over(MPI_Comm comm) {
    int sum;
    MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, comm);
    return sum;
}

static void groups(void) {
    MPI_Group world, left, right, made;
    int result;
    MPI_Comm_group(WORLD, &world);
    MPI_Group_incl(world, 3, (int[]){3, 0, 1}, &left);
    MPI_Group_range_incl(world, 1, (int[][3]){{4, 0, -2}}, &right);
    MPI_Group_rank(right, &result);
    CHECK(result == (rank % 2 ? MPI_UNDEFINED : 2 - rank / 2));
    MPI_Group_union(left, right, &made);
    MPI_Group_compare(made, world, &result);
    CHECK(result == MPI_SIMILAR && HAS(made, 3, 0, 1, 4, 2));
    MPI_Group_intersection(left, right, &made);
    CHECK(HAS(made, 0));
    MPI_Group_difference(left, right, &made);
    CHECK(HAS(made, 3, 1));
    MPI_Group_difference(left, world, &made);
    CHECK(made == MPI_GROUP_EMPTY);
    MPI_Group_excl(world, 2, (int[]){4, 1}, &made);
    CHECK(HAS(made, 0, 2, 3));
    MPI_Group_range_excl(world, 1, (int[][3]){{1, 3, 1}}, &made);
    CHECK(HAS(made, 0, 4));

    MPI_Comm comm;
    MPI_Comm_create(WORLD, left, &comm);
    CHECK(rank == 2 || rank == 4 ? comm == MPI_COMM_NULL : sum_over(comm) == 4 && !MPI_Comm_free(&comm));
    if (rank % 2 == 0) {
        MPI_Comm_create_group(WORLD, right, 5, &comm);
        CHECK(sum_over(comm) == 6 && !MPI_Comm_free(&comm));
    }
    CHECK(HAS(left, 3, 0, 1) && HAS(right, 4, 2, 0) && HAS(world, 0, 1, 2, 3, 4));
}

/* They live for the whole run, wherever the ranks are moved. */
static void split_communicators_stay_apart(void) {
    static MPI_Comm half = MPI_COMM_NULL, copy;
    MPI_Request requests[2];
    if (half == MPI_COMM_NULL) {
        MPI_Comm_split(WORLD, rank % 2, -rank, &half);
        MPI_Comm_idup(half, &copy, requests);
        MPI_Wait(requests, MPI_STATUS_IGNORE);
    }
    int place, members, result, values[2];
    MPI_Status status;
    MPI_Comm_rank(copy, &place);
    MPI_Comm_size(copy, &members);
    MPI_Comm_compare(half, copy, &result);
    CHECK(place == (4 - rank) / 2 && members == 3 - rank % 2 && result == MPI_CONGRUENT);
    MPI_Isend(&rank, 1, MPI_INT, (place + 1) % members, 0, half, &requests[0]);
    MPI_Isend(&place, 1, MPI_INT, (place + 1) % members, 0, copy, &requests[1]);
    CHECK(sum_over(half) == (rank % 2 ? 4 : 6) && sum_over(WORLD) == 10);
    MPI_Recv(&values[1], 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, copy, &status);
    MPI_Recv(&values[0], 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, half, MPI_STATUS_IGNORE);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    CHECK(values[1] == status.MPI_SOURCE && values[0] == (place ? rank + 2 : rank % 2));
}

static void across(MPI_Comm bridge, int is_odd, int place) {
    int others = is_odd ? 3 : 2, their_sum = is_odd ? 6 : 4, values[6], out[6];
    int root = is_odd ? (place == 1 ? MPI_ROOT : MPI_PROC_NULL) : 1, is_root = root == MPI_ROOT;
    MPI_Barrier(bridge);
    CHECK(sum_over(bridge) == their_sum);
    values[0] = rank;
    MPI_Bcast(values, 1, MPI_INT, root, bridge);
    CHECK(values[0] == (is_odd ? rank : 3));
    MPI_Reduce(&rank, values, 1, MPI_INT, MPI_SUM, root, bridge);
    CHECK(!is_root || values[0] == 6);
    MPI_Gather(&rank, 1, MPI_INT, values, 1, MPI_INT, root, bridge);
    MPI_Scatter(values, 1, MPI_INT, out, 1, MPI_INT, root, bridge);
    CHECK(is_odd || out[0] == rank);
    MPI_Allgather(&rank, 1, MPI_INT, values, 1, MPI_INT, bridge);
    for (int peer = 0; peer < others; peer++)
        CHECK(values[peer] == 2 * peer + !is_odd);
    for (int index = 0; index < 6; index++)
        out[index] = 10 * index + rank;
    MPI_Alltoall(out, 1, MPI_INT, values, 1, MPI_INT, bridge);
    for (int peer = 0; peer < others; peer++)
        CHECK(values[peer] == 10 * place + 2 * peer + !is_odd);
    MPI_Reduce_scatter_block(out, values, others, MPI_INT, MPI_SUM, bridge);
    CHECK(values[1] == their_sum + others * 10 * (place * others + 1));
}

static void intercommunicators(void) {
    MPI_Comm side, bridge, made;
    MPI_Group group;
    int is_odd = rank % 2, place = rank / 2, flag, value;
    MPI_Comm_split(WORLD, is_odd, rank, &side);
    MPI_Intercomm_create(side, 1, WORLD, is_odd ? 2 : 3, 9, &bridge);
    MPI_Comm_test_inter(bridge, &flag);
    MPI_Comm_remote_size(bridge, &value);
    MPI_Comm_remote_group(bridge, &group);
    CHECK(flag && value == 2 + is_odd && (is_odd ? HAS(group, 0, 2, 4) : HAS(group, 1, 3)));
    MPI_Comm_dup(bridge, &made);
    across(made, is_odd, place);
    MPI_Comm_free(&made);

    MPI_Comm_split(bridge, place, 0, &made);
    CHECK((made == MPI_COMM_NULL) == (rank == 4));
    if (made != MPI_COMM_NULL) {
        MPI_Sendrecv(&rank, 1, MPI_INT, 0, 0, &value, 1, MPI_INT, 0, 0, made, MPI_STATUS_IGNORE);
        CHECK(value == (rank ^ 1) && !MPI_Comm_free(&made));
    }
    MPI_Intercomm_merge(bridge, !is_odd, &made);
    MPI_Comm_group(made, &group);
    CHECK(HAS(group, 1, 3, 0, 2, 4) && sum_over(made) == 10);
    MPI_Comm_free(&made), MPI_Comm_free(&bridge), MPI_Comm_free(&side);
}

static int copy_doubled(MPI_Comm comm, int key, void *extra, void *value, void *copy, int *flag) {
    *(intptr_t *)copy = 2 * (intptr_t)value;
    *flag = 1;
    return MPI_SUCCESS;
}

static int add_to_total(MPI_Comm comm, int key, void *value, void *total) {
    *(int *)total += (intptr_t)value;
    return MPI_SUCCESS;
}

static void attributes_and_names(void) {
    int doubled, uncopied, deleted = 0, flag, *bound;
    void *value;
    char name[MPI_MAX_OBJECT_NAME];
    MPI_Comm first, second;
    MPI_Comm_create_keyval(copy_doubled, add_to_total, &doubled, &deleted);
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, MPI_COMM_NULL_DELETE_FN, &uncopied, NULL);
    MPI_Comm_dup(WORLD, &first);
    MPI_Comm_set_attr(first, doubled, (void *)1);
    MPI_Comm_set_attr(first, doubled, (void *)10);
    MPI_Comm_set_attr(first, uncopied, (void *)5);
    MPI_Comm_set_name(first, "first");
    MPI_Comm_dup(first, &second);
    MPI_Comm_get_attr(second, doubled, &value, &flag);
    CHECK(flag && value == (void *)20 && deleted == 1);
    MPI_Comm_get_attr(second, uncopied, &value, &flag);
    CHECK(!flag);
    MPI_Comm_get_name(first, name, &flag);
    CHECK(!strcmp(name, "first") && flag == 5);
    MPI_Comm_delete_attr(first, doubled);
    MPI_Comm_free_keyval(&doubled), MPI_Comm_free_keyval(&uncopied);
    MPI_Comm_free(&first), MPI_Comm_free(&second);
    CHECK(deleted == 31 && doubled == MPI_KEYVAL_INVALID);
    MPI_Comm_get_attr(WORLD, MPI_TAG_UB, &bound, &flag);
    CHECK(flag && *bound >= 32767);
}

static void info(void) {
    MPI_Info hints, copy;
    char text[MPI_MAX_INFO_KEY + 1];
    int count, flag;
    MPI_Info_create(&hints);
    MPI_Info_set(hints, "a", "first"), MPI_Info_set(hints, "b", "old"), MPI_Info_set(hints, "b", "second");
    MPI_Info_dup(hints, &copy);
    MPI_Info_delete(copy, "a");
    MPI_Info_get_nkeys(copy, &count);
    MPI_Info_get_nthkey(copy, 0, text);
    CHECK(count == 1 && !strcmp(text, "b"));
    MPI_Info_get(copy, "b", 20, text, &flag);
    CHECK(flag && !strcmp(text, "second"));
    MPI_Info_get_valuelen(hints, "a", &count, &flag);
    CHECK(flag && count == 5);
    MPI_Info_free(&hints), MPI_Info_free(&copy);
}

RUN(8, groups, split_communicators_stay_apart, intercommunicators, attributes_and_names, info)
