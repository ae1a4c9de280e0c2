/* Point-to-point: modes, order, wildcards, probes, requests and errors. */
#include "observe.h"

static int out[LARGE], in[LARGE];
static MPI_Status status;

static void modes(void) {
  int (*const blocking[])(const void *, int, MPI_Datatype, int, int, MPI_Comm) = {MPI_Send, MPI_Bsend, MPI_Ssend,
                                                                                  MPI_Rsend};
  int (*const deferred[])(const void *, int, MPI_Datatype, int, int, MPI_Comm, MPI_Request *) = {
      MPI_Isend,     MPI_Ibsend,     MPI_Issend,     MPI_Irsend,
      MPI_Send_init, MPI_Bsend_init, MPI_Ssend_init, MPI_Rsend_init};
  static char room[sizeof out + 4 * MPI_BSEND_OVERHEAD];
  const int counts[] = {0, 3, LARGE};
  for (int mode = 0; mode < 12; mode++)
    for (int c = 0; c < COUNT(counts); c++) {
      MPI_Request receive, send;
      MPI_Buffer_attach(room, sizeof room);
      MPI_Irecv(blank(in, counts[c]), LARGE, MPI_INT, left, mode, WORLD, &receive);
      MPI_Barrier(WORLD);
      if (mode < 4) {
        blocking[mode](out, counts[c], MPI_INT, right, mode, WORLD);
      } else {
        deferred[mode - 4](out, counts[c], MPI_INT, right, mode, WORLD, &send);
        if (mode >= 8)
          MPI_Start(&send);
        MPI_Wait(&send, MPI_STATUS_IGNORE);
        note("the request is %s", send == MPI_REQUEST_NULL ? "gone" : "kept");
        if (mode >= 8)
          MPI_Request_free(&send);
      }
      MPI_Wait(&receive, &status);
      note_status("mode", &status, MPI_INT);
      note_digest("mode", in, counts[c] * sizeof *in);
      void *detached;
      int bytes;
      MPI_Buffer_detach(&detached, &bytes);
      if (detached != room || bytes != sizeof room)
        note("another buffer was detached");
    }
}

static void order(void) {
  const int counts[] = {LARGE, 1, 5000, 2, LARGE - 1, 0}, tags[] = {1, 1, 2, 1, 2, 3};
  const int wanted[] = {3, 2, MPI_ANY_TAG, 1, MPI_ANY_TAG, MPI_ANY_TAG};
  MPI_Request sends[6];
  for (int i = 0; i < 6; i++)
    MPI_Isend(out, counts[i], MPI_INT, right, tags[i], WORLD, &sends[i]);
  for (int i = 0; i < 6; i++) {
    MPI_Recv(in, LARGE, MPI_INT, i % 2 ? MPI_ANY_SOURCE : left, wanted[i], WORLD, &status);
    note_status("order", &status, MPI_INT);
  }
  MPI_Waitall(6, sends, MPI_STATUSES_IGNORE);

  /* Of the posted receives that match, the earliest wins. */
  MPI_Request receives[3];
  MPI_Irecv(&in[0], 1, MPI_INT, left, 5, WORLD, &receives[0]);
  MPI_Irecv(&in[1], 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &receives[1]);
  MPI_Irecv(&in[2], 1, MPI_INT, left, 4, WORLD, &receives[2]);
  MPI_Barrier(WORLD);
  for (int i = 0; i < 3; i++)
    MPI_Send(&out[i], 1, MPI_INT, right, i < 2 ? 4 : 5, WORLD);
  MPI_Waitall(3, receives, MPI_STATUSES_IGNORE);
  note_ints("posted", in, 3);
}

static void probes(void) {
  MPI_Request sends[3];
  MPI_Message message;
  int found;
  MPI_Iprobe(MPI_ANY_SOURCE, 99, WORLD, &found, &status);
  note("a message that nobody sent: %d", found);
  MPI_Isend(out, 7, MPI_CHAR, right, 1, WORLD, &sends[0]);
  MPI_Isend(out, LARGE, MPI_INT, right, 2, WORLD, &sends[1]);
  MPI_Isend(out, 4, MPI_INT, right, 2, WORLD, &sends[2]);
  MPI_Probe(MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &status);
  note_status("probe", &status, MPI_CHAR);
  note_status("not whole ints", &status, MPI_INT);
  MPI_Mprobe(left, 2, WORLD, &message, &status);
  note_status("matched", &status, MPI_INT);
  do
    MPI_Iprobe(left, 2, WORLD, &found, &status);
  while (!found);
  note_status("behind the matched one", &status, MPI_INT);
  MPI_Mrecv(blank(in, LARGE), LARGE, MPI_INT, &message, &status);
  note("last %d, handle gone %d", in[LARGE - 1], message == MPI_MESSAGE_NULL);
  MPI_Request receive;
  MPI_Improbe(left, 2, WORLD, &found, &message, &status);
  MPI_Imrecv(blank(in, 5), 5, MPI_INT, &message, &receive);
  MPI_Wait(&receive, &status);
  note_ints("imrecv", in, 5);
  MPI_Recv(in, 7, MPI_CHAR, left, 1, WORLD, MPI_STATUS_IGNORE);
  MPI_Waitall(3, sends, MPI_STATUSES_IGNORE);
}

static void completions(void) {
  MPI_Request requests[3] = {MPI_REQUEST_NULL};
  MPI_Status statuses[3];
  int flag, index, count, indices[3];
  MPI_Irecv(&in[1], 1, MPI_INT, rank, 1, WORLD, &requests[1]);
  MPI_Irecv(&in[2], 1, MPI_INT, left, 2, WORLD, &requests[2]);
  MPI_Send(out, 1, MPI_INT, right, 2, WORLD);
  do
    MPI_Request_get_status(requests[2], &flag, &status);
  while (!flag);
  MPI_Testall(3, requests, &flag, statuses);
  note("testall %d, the finished one is kept %d", flag, requests[2] != MPI_REQUEST_NULL);
  MPI_Waitsome(3, requests, &count, indices, statuses);
  note_ints("waitsome", indices, count);
  note_status("waitsome", &statuses[0], MPI_INT);
  MPI_Testany(3, requests, &index, &flag, &status);
  MPI_Testsome(3, requests, &count, indices, statuses);
  note("testany %d at %d, testsome %d", flag, plain(index), count);
  MPI_Ssend(out, 1, MPI_INT, rank, 1, WORLD);
  MPI_Waitany(3, requests, &index, &status);
  note("waitany %d", index);
  MPI_Waitany(3, requests, &index, &status);
  MPI_Waitsome(3, requests, &count, indices, statuses);
  note("of none: %d and %d", plain(index), plain(count));
  MPI_Wait(&requests[0], &status);
  note_status("null request", &status, MPI_INT);

  MPI_Issend(out, 1, MPI_INT, right, 3, WORLD, &requests[0]);
  MPI_Test(&requests[0], &flag, &status);
  note("a synchronous send is done before its receive: %d", flag);
  MPI_Irecv(in, 1, MPI_INT, left, 4, WORLD, &requests[1]);
  MPI_Cancel(&requests[1]);
  MPI_Wait(&requests[1], &status);
  MPI_Test_cancelled(&status, &flag);
  note("cancelled %d", flag);
  MPI_Barrier(WORLD);
  MPI_Recv(in, 1, MPI_INT, left, 3, WORLD, &status);
  MPI_Test_cancelled(&status, &flag);
  note("cancelled %d", flag);
  MPI_Wait(&requests[0], MPI_STATUS_IGNORE);

  MPI_Isend(out, LARGE, MPI_INT, right, 5, WORLD, &requests[0]);
  MPI_Request_free(&requests[0]);
  MPI_Recv(blank(in, LARGE), LARGE, MPI_INT, left, 5, WORLD, &status);
  note_digest("from a freed request", in, sizeof in);
}

static void persistent(void) {
  MPI_Request requests[2];
  int give = rank, take;
  MPI_Recv_init(&take, 1, MPI_INT, left, 0, WORLD, &requests[0]);
  MPI_Send_init(&give, 1, MPI_INT, right, 0, WORLD, &requests[1]);
  MPI_Wait(&requests[0], &status);
  note_status("inactive", &status, MPI_INT);
  for (int hop = 0; hop < 3; hop++) {
    MPI_Startall(2, requests);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    give = 10 * take + rank;
  }
  note("after three hops %d", give);
  MPI_Request_free(&requests[0]);
  MPI_Request_free(&requests[1]);
}

static void exchanges(void) {
  MPI_Sendrecv_replace(fill(in, LARGE), LARGE, MPI_INT, right, 0, left, 0, WORLD, &status);
  note_digest("replace", in, sizeof in);
  MPI_Sendrecv(out, 2, MPI_INT, rank + 1 < size ? rank + 1 : MPI_PROC_NULL, 6, blank(in, 3), 3, MPI_INT,
               rank > 0 ? rank - 1 : MPI_PROC_NULL, 6, WORLD, &status);
  note_status("shift", &status, MPI_INT);
  note_ints("shift", in, 3);
  MPI_Sendrecv(out, LARGE, MPI_INT, 0, 7, in, LARGE, MPI_INT, 0, 7, MPI_COMM_SELF, &status);
  note_status("self", &status, MPI_INT);
  MPI_Probe(MPI_PROC_NULL, 3, WORLD, &status);
  note_status("probe of nobody", &status, MPI_INT);
}

static void errors(void) {
  MPI_Comm comm;
  MPI_Request send;
  MPI_Comm_dup(WORLD, &comm);
  MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
  note_error(MPI_Send(out, 1, MPI_INT, size, 0, comm), MPI_ERR_RANK);
  note_error(MPI_Send(out, -1, MPI_INT, 0, 0, comm), MPI_ERR_COUNT);
  note_error(MPI_Send(out, 1, MPI_INT, 0, -7, comm), MPI_ERR_TAG);
  note_error(MPI_Send(out, 1, MPI_DATATYPE_NULL, 0, 0, comm), MPI_ERR_TYPE);
  note_error(MPI_Send(NULL, 1, MPI_INT, 0, 0, comm), MPI_ERR_BUFFER);
  note_error(MPI_Recv(in, 1, MPI_INT, size, 0, comm, &status), MPI_ERR_RANK);
  note_error(MPI_Bcast(in, 1, MPI_INT, size, comm), MPI_ERR_ROOT);
  note_error(MPI_Allreduce(out, in, 1, MPI_FLOAT, MPI_BAND, comm), MPI_ERR_OP);
  MPI_Isend(out, 4, MPI_INT, right, 0, comm, &send);
  note_error(MPI_Recv(blank(in, 4), 2, MPI_INT, left, 0, comm, &status), MPI_ERR_TRUNCATE);
  note_ints("beyond the short buffer", in + 2, 2);
  MPI_Wait(&send, MPI_STATUS_IGNORE);
  MPI_Comm_free(&comm);
}

static void observe(void) {
  void (*const parts[])(void) = {modes, order, probes, completions, persistent, exchanges, errors};
  fill(out, LARGE);
  for (int i = 0; i < COUNT(parts); i++) {
    parts[i]();
    MPI_Barrier(WORLD);
  }
}
