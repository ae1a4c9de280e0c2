/* One-sided communication, under fences, locks, and post and start. */
#include "observe.h"

enum { CELLS = 2 * MOST_RANKS };
static int out[LARGE], in[LARGE];

static void fences(void) {
  static int shown[LARGE];
  MPI_Win window;
  MPI_Datatype every_other;
  MPI_Type_vector(3, 1, 2, MPI_INT, &every_other);
  MPI_Type_commit(&every_other);
  MPI_Win_create(fill(shown, LARGE), sizeof shown, sizeof(int), MPI_INFO_NULL, WORLD, &window);
  MPI_Win_fence(MPI_MODE_NOPRECEDE, window);
  MPI_Put(out, 3, MPI_INT, right, 1, 1, every_other, window);
  MPI_Put(out, 1, MPI_INT, MPI_PROC_NULL, 0, 1, MPI_INT, window);
  MPI_Get(blank(in, 6), 1, every_other, left, 20, 3, MPI_INT, window);
  MPI_Accumulate(out + 1, 2, MPI_INT, 0, 7, 2, MPI_INT, MPI_SUM, window);
  MPI_Accumulate(out + 1, 1, MPI_INT, 1, 9, 1, MPI_INT, MPI_MAX, window);
  /* One origin's accumulations keep their order. */
  MPI_Accumulate(out + 2, 1, MPI_INT, left, 10, 1, MPI_INT, MPI_REPLACE, window);
  MPI_Accumulate(out + 3, 1, MPI_INT, left, 10, 1, MPI_INT, MPI_PROD, window);
  MPI_Win_fence(0, window);
  note_ints("shown", shown, 12);
  note_ints("got", in, 6);
  MPI_Win_fence(0, window);
  MPI_Get(in, LARGE, MPI_INT, right, 0, LARGE, MPI_INT, window);
  MPI_Win_fence(0, window);
  MPI_Put(in, LARGE - 1, MPI_INT, left, 1, LARGE - 1, MPI_INT, window);
  MPI_Win_fence(0, window);
  MPI_Accumulate(out, LARGE / 2, MPI_INT, 2, 5, LARGE / 2, MPI_INT, MPI_BXOR, window);
  MPI_Win_fence(MPI_MODE_NOSUCCEED, window);
  note_digest("large", shown, sizeof shown);

  void *base;
  MPI_Aint *bytes;
  int *unit, *flavour, found;
  MPI_Win_get_attr(window, MPI_WIN_BASE, &base, &found);
  MPI_Win_get_attr(window, MPI_WIN_SIZE, &bytes, &found);
  MPI_Win_get_attr(window, MPI_WIN_DISP_UNIT, &unit, &found);
  MPI_Win_get_attr(window, MPI_WIN_CREATE_FLAVOR, &flavour, &found);
  note("base %d, %d bytes by %d, created %d", base == shown, (int)*bytes, *unit, *flavour == MPI_WIN_FLAVOR_CREATE);
  MPI_Win_free(&window);
  MPI_Type_free(&every_other);
}

static void note_own(const char *what, MPI_Win window, const int *shown, int count) {
  MPI_Barrier(WORLD);
  MPI_Win_lock(MPI_LOCK_EXCLUSIVE, rank, 0, window);
  note_ints(what, shown, count);
  MPI_Win_unlock(rank, window);
  MPI_Barrier(WORLD);
}

static void locks(void) {
  int *shown, one = 1, ticket, tickets, won;
  MPI_Win window;
  MPI_Win_allocate(CELLS * sizeof(int), sizeof(int), MPI_INFO_NULL, WORLD, &shown, &window);
  memset(shown, 0, CELLS * sizeof(int));
  MPI_Barrier(WORLD);
  for (int turn = 0; turn < 5; turn++) {
    int counter;
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 1, 0, window);
    MPI_Get(&counter, 1, MPI_INT, 1, 0, 1, MPI_INT, window);
    MPI_Win_flush(1, window);
    counter += rank;
    MPI_Put(&counter, 1, MPI_INT, 1, 0, 1, MPI_INT, window);
    MPI_Win_unlock(1, window);
  }
  note_own("counted under a lock", window, shown, 1);

  int zero = 0, claim = 77, was;
  MPI_Request requests[2];
  MPI_Win_lock_all(0, window);
  MPI_Fetch_and_op(&one, &ticket, MPI_INT, 2, 1, MPI_SUM, window);
  MPI_Compare_and_swap(&claim, &zero, &was, MPI_INT, 3, 2, window);
  MPI_Rput(out + 4, 2, MPI_INT, right, 3, 2, MPI_INT, window, &requests[0]);
  MPI_Raccumulate(out + 1, 1, MPI_INT, 0, 5, 1, MPI_INT, MPI_BOR, window, &requests[1]);
  MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
  MPI_Win_flush_all(window);
  MPI_Get_accumulate(out, 2, MPI_INT, in, 2, MPI_INT, right, 3, 2, MPI_INT, MPI_SUM, window);
#ifdef OPEN_MPI
  /* The standard orders these two, but Open MPI 4.1 now and then lets the second overtake. */
  MPI_Win_flush(right, window);
#endif
  MPI_Rget_accumulate(NULL, 0, MPI_INT, in + 2, 2, MPI_INT, right, 3, 2, MPI_INT, MPI_NO_OP, window, &requests[0]);
  MPI_Rget(in + 4, 1, MPI_INT, 1, 0, 1, MPI_INT, window, &requests[1]);
  MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
  MPI_Win_unlock_all(window);
  note_ints("fetched", in, 5);
  ticket = 1 << ticket;
  was = was == 0;
  MPI_Allreduce(&ticket, &tickets, 1, MPI_INT, MPI_SUM, WORLD);
  MPI_Allreduce(&was, &won, 1, MPI_INT, MPI_SUM, WORLD);
  note("tickets %x, %d won the swap", tickets, won);
  note_own("atomics", window, shown, 6);
  MPI_Win_free(&window);
}

static void neighbours_only(void) {
  int shown[2] = {-1, -1}, members;
  MPI_Win window;
  MPI_Group all, origin, target;
  MPI_Win_create(shown, sizeof shown, 1, MPI_INFO_NULL, WORLD, &window);
  MPI_Win_get_group(window, &all);
  MPI_Group_size(all, &members);
  MPI_Group_incl(all, 1, &left, &origin);
  MPI_Group_incl(all, 1, &right, &target);
  for (int turn = 0; turn < 2; turn++) {
    MPI_Win_post(origin, 0, window);
    MPI_Win_start(target, 0, window);
    MPI_Put(out + turn, 1, MPI_INT, right, turn * sizeof(int), 1, MPI_INT, window);
    MPI_Win_complete(window);
    if (turn == 0)
      MPI_Win_wait(window);
    for (int done = turn == 0; !done;)
      MPI_Win_test(window, &done);
    note("among %d: %d %d", members, shown[0], shown[1]);
  }
  MPI_Group_free(&all);
  MPI_Group_free(&origin);
  MPI_Group_free(&target);
  MPI_Win_free(&window);
}

static void attached(void) {
  int shown[3] = {0};
  MPI_Aint mine, theirs;
  MPI_Win window;
  MPI_Win_create_dynamic(MPI_INFO_NULL, WORLD, &window);
  MPI_Win_attach(window, shown, sizeof shown);
  MPI_Get_address(shown + 1, &mine);
  MPI_Sendrecv(&mine, 1, MPI_AINT, left, 0, &theirs, 1, MPI_AINT, right, 0, WORLD, MPI_STATUS_IGNORE);
  MPI_Win_lock(MPI_LOCK_SHARED, right, 0, window);
  MPI_Put(out + 1, 2, MPI_INT, right, theirs, 2, MPI_INT, window);
  MPI_Win_unlock(right, window);
  note_own("attached", window, shown, 3);
  MPI_Win_detach(window, shown);
  MPI_Win_free(&window);
}

static void observe(void) {
  fill(out, LARGE);
  fences();
  locks();
  neighbours_only();
  attached();
}
