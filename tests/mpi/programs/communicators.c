/* Groups, communicators and intercommunicators, with their attributes, names, info and handlers. */
#include "observe.h"

static const char *likeness(int result) {
  return result == MPI_IDENT ? "identical" : result == MPI_CONGRUENT ? "congruent"
         : result == MPI_SIMILAR ? "similar" : "unequal";
}

/* Notes the members by their ranks in the world, and frees the group. */
static void note_group(const char *name, MPI_Group group) {
  MPI_Group world;
  int members, mine, result, own[MOST_RANKS], in_world[MOST_RANKS];
  MPI_Comm_group(WORLD, &world);
  MPI_Group_size(group, &members);
  MPI_Group_rank(group, &mine);
  MPI_Group_compare(group, world, &result);
  for (int i = 0; i < members; i++)
    own[i] = i;
  MPI_Group_translate_ranks(group, members, own, world, in_world);
  note("%s: rank %d, %s to the world", name, plain(mine), likeness(result));
  note_ranks(name, in_world, members);
  MPI_Group_free(&world);
  if (group != MPI_GROUP_EMPTY)
    MPI_Group_free(&group);
}

/* Notes who answers in a communicator, and frees it. */
static void note_comm(const char *name, MPI_Comm comm) {
  if (comm == MPI_COMM_NULL) {
    note("%s: null", name);
    return;
  }
  int members, mine, result, answers[MOST_RANKS];
  MPI_Comm_size(comm, &members);
  MPI_Comm_rank(comm, &mine);
  MPI_Comm_compare(comm, WORLD, &result);
  MPI_Allgather(&rank, 1, MPI_INT, answers, 1, MPI_INT, comm);
  note("%s: rank %d, %s to the world", name, mine, likeness(result));
  note_ints(name, answers, members);
  MPI_Comm_free(&comm);
}

static void groups(void) {
  MPI_Group world, some, evens, made;
  MPI_Comm comm;
  int chosen[] = {3, 0, 1}, every_other[][3] = {{0, size - 1, 2}}, backwards[][3] = {{size - 1, 0, -1}};
  MPI_Comm_group(WORLD, &world);
  MPI_Group_incl(world, 3, chosen, &some);
  MPI_Group_range_incl(world, 1, every_other, &evens);
  MPI_Group_union(some, evens, &made);
  note_group("union", made);
  MPI_Group_intersection(some, evens, &made);
  note_group("intersection", made);
  MPI_Group_difference(some, evens, &made);
  note_group("difference", made);
  MPI_Group_difference(some, world, &made);
  note_group("nobody", made);
  MPI_Group_excl(world, 3, chosen, &made);
  note_group("excluded", made);
  MPI_Group_range_excl(world, 1, every_other, &made);
  note_group("odds", made);
  MPI_Group_range_incl(world, 1, backwards, &made);
  note_group("backwards", made);
  int asked[] = {0, 2, MPI_PROC_NULL}, translated[3];
  MPI_Group_translate_ranks(world, 3, asked, some, translated);
  note_ranks("translated", translated, 3);

  MPI_Comm_create(WORLD, some, &comm);
  note_comm("create", comm);
  if (rank % 2 == 0) {
    MPI_Comm_create_group(WORLD, evens, 5, &comm);
    note_comm("create_group", comm);
  }
  note_group("some", some);
  note_group("evens", evens);
  note_group("world", world);
}

static void splits(void) {
  MPI_Comm comm, inner;
  MPI_Request request;
  MPI_Comm_split(WORLD, 0, -rank, &comm);
  note_comm("reversed", comm);
  MPI_Comm_split(WORLD, rank == 1 ? MPI_UNDEFINED : rank % 2, 0, &comm);
  if (comm != MPI_COMM_NULL) {
    MPI_Comm_split(comm, rank / 4, -rank, &inner);
    note_comm("split again", inner);
  }
  note_comm("split", comm);
  MPI_Comm_idup(WORLD, &comm, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);

  /* A message stays in its communicator. */
  int values[2] = {1, 2}, got[2];
  MPI_Request sends[2];
  MPI_Isend(&values[0], 1, MPI_INT, right, 0, comm, &sends[0]);
  MPI_Isend(&values[1], 1, MPI_INT, right, 0, WORLD, &sends[1]);
  MPI_Recv(&got[0], 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, MPI_STATUS_IGNORE);
  MPI_Recv(&got[1], 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, comm, MPI_STATUS_IGNORE);
  MPI_Waitall(2, sends, MPI_STATUSES_IGNORE);
  note_ints("apart", got, 2);
  note_comm("idup", comm);
}

static void intercommunicators(void) {
  MPI_Comm half, inter, made;
  MPI_Group remote;
  MPI_Status status;
  int side = rank % 3 == 0, is_inter, mine, others, out[MOST_RANKS], in[MOST_RANKS];
  MPI_Comm_split(WORLD, side, rank, &half);
  MPI_Intercomm_create(half, 0, WORLD, side ? 1 : 0, 9, &inter);
  MPI_Comm_test_inter(inter, &is_inter);
  MPI_Comm_rank(inter, &mine);
  MPI_Comm_remote_size(inter, &others);
  note("inter %d: rank %d, facing %d", is_inter, mine, others);
  MPI_Comm_remote_group(inter, &remote);
  note_group("remote", remote);
  fill(out, MOST_RANKS);
  if (mine < 2) {
    MPI_Sendrecv(out, 1, MPI_INT, 1 - mine, 3, in, 1, MPI_INT, MPI_ANY_SOURCE, 3, inter, &status);
    note_status("across", &status, MPI_INT);
    note_ints("across", in, 1);
  }
  int root = !side ? 1 : mine == 1 ? MPI_ROOT : MPI_PROC_NULL;
  MPI_Barrier(inter);
  MPI_Bcast(fill(in, 2), 2, MPI_INT, root, inter);
  note_ints("bcast", in, 2);
  MPI_Reduce(out, blank(in, 2), 2, MPI_INT, MPI_SUM, root, inter);
  note_ints("reduce", in, 2);
  MPI_Gather(out, 1, MPI_INT, blank(in, others), 1, MPI_INT, root, inter);
  note_ints("gather", in, others);
  MPI_Scatter(out, 1, MPI_INT, blank(in, 1), 1, MPI_INT, root, inter);
  note_ints("scatter", in, 1);
  MPI_Allreduce(out, in, 2, MPI_INT, MPI_MAX, inter);
  note_ints("allreduce", in, 2);
  MPI_Allgather(out, 1, MPI_INT, in, 1, MPI_INT, inter);
  note_ints("allgather", in, others);
  MPI_Alltoall(out, 1, MPI_INT, in, 1, MPI_INT, inter);
  note_ints("alltoall", in, others);

  MPI_Comm merged;
  MPI_Comm_split(inter, mine % 2, -mine, &made);
  MPI_Intercomm_merge(made, !side, &merged);
  note_comm("split and merged", merged);
  MPI_Comm_free(&made);
  MPI_Comm_dup(inter, &made);
  MPI_Intercomm_merge(made, side, &merged);
  note_comm("duplicated and merged", merged);
  MPI_Comm_free(&made);
  MPI_Comm_free(&inter);
  MPI_Comm_free(&half);
}

static int copy_next(MPI_Comm comm, int key, void *extra, void *value, void *copy, int *copied) {
  *(int **)copy = (int *)value + 1;
  *copied = 1;
  return MPI_SUCCESS;
}

static int note_deletion(MPI_Comm comm, int key, void *value, void *extra) {
  note("%s deletes %d", (const char *)extra, *(int *)value);
  return MPI_SUCCESS;
}

static void attributes(void) {
  static int values[] = {10, 20, 30};
  int keys[3], found, *value, length;
  MPI_Comm first, second;
  MPI_Comm_create_keyval(copy_next, note_deletion, &keys[0], "the callback");
  MPI_Comm_create_keyval(MPI_COMM_DUP_FN, MPI_COMM_NULL_DELETE_FN, &keys[1], NULL);
  MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, MPI_COMM_NULL_DELETE_FN, &keys[2], NULL);
  MPI_Comm_dup(WORLD, &first);
  for (int i = 0; i < 3; i++)
    MPI_Comm_set_attr(first, keys[i], values);
  MPI_Comm_set_name(first, "first");
  MPI_Comm_dup(first, &second);
  for (int i = 0; i < 3; i++) {
    MPI_Comm_get_attr(second, keys[i], &value, &found);
    note("attribute %d of the copy: %d", i, found ? *value : -1);
  }
  MPI_Comm_set_attr(first, keys[0], &values[2]);
  MPI_Comm_delete_attr(first, keys[0]);
  for (int i = 0; i < 3; i++)
    MPI_Comm_free_keyval(&keys[i]);
  char name[MPI_MAX_OBJECT_NAME];
  MPI_Comm_get_name(first, name, &length);
  note("named %s (%d)", name, length);
  MPI_Comm_get_name(WORLD, name, &length);
  note("named %s (%d)", name, length);
  MPI_Type_get_name(MPI_DOUBLE, name, &length);
  note("named %s (%d)", name, length);
  MPI_Comm_free(&second);
  MPI_Comm_free(&first);
  MPI_Comm_get_attr(WORLD, MPI_TAG_UB, &value, &found);
  note("enough tags: %d", found && *value >= 32767);
}

static void info(void) {
  MPI_Info first, second;
  char text[MPI_MAX_INFO_KEY + 1];
  int keys, length, found;
  MPI_Info_create(&first);
  MPI_Info_set(first, "colour", "red");
  MPI_Info_set(first, "shape", "round");
  MPI_Info_set(first, "colour", "turquoise");
  MPI_Info_dup(first, &second);
  MPI_Info_delete(first, "colour");
  MPI_Info_get_nkeys(first, &keys);
  MPI_Info_get_nthkey(first, 0, text);
  note("%d key: %s", keys, text);
  MPI_Info_get_valuelen(second, "colour", &length, &found);
  MPI_Info_get(second, "colour", sizeof text - 1, text, &found);
  note("colour: %s (%d)", text, length);
  MPI_Info_get(first, "colour", sizeof text - 1, text, &found);
  note("deleted, and found: %d", found);
  MPI_Info_free(&first);
  MPI_Info_free(&second);
}

static void note_handled(MPI_Comm *comm, int *code, ...) { note_error(*code, MPI_ERR_RANK); }

static void handlers(void) {
  MPI_Comm comm, child;
  MPI_Errhandler handler;
  MPI_Comm_dup(WORLD, &comm);
  MPI_Comm_create_errhandler(note_handled, &handler);
  MPI_Comm_set_errhandler(comm, handler);
  MPI_Errhandler_free(&handler);
  MPI_Comm_split(comm, 0, 0, &child);
  MPI_Comm_call_errhandler(comm, MPI_ERR_RANK);
  MPI_Comm_free(&comm);
  note_error(MPI_Send(&rank, 1, MPI_INT, size, 0, child), MPI_ERR_RANK);
  MPI_Comm_free(&child);
}

static void observe(void) {
  groups();
  splits();
  intercommunicators();
  attributes();
  info();
  handlers();
}
