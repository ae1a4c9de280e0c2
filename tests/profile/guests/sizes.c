// The other ways to move data among three ranks, each with a size of its own.
#include <mpi.h>

static char outgoing[9000], incoming[9000];

int main(int argc, char **argv) {
  int rank, counts[] = {5000, 300, 400}, places[] = {0, 5000, 5300};
  MPI_Comm world = MPI_COMM_WORLD;
  MPI_Request request;
  MPI_Win window;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(world, &rank);
  MPI_Gather(outgoing, 500, MPI_BYTE, incoming, 500, MPI_BYTE, 0, world);
  MPI_Scatter(outgoing, 600, MPI_BYTE, rank ? incoming : MPI_IN_PLACE, 600, MPI_BYTE, 0, world);
  MPI_Allgatherv(MPI_IN_PLACE, 0, MPI_BYTE, incoming, counts, places, MPI_BYTE, world);
  MPI_Ialltoall(outgoing, 700, MPI_BYTE, incoming, 700, MPI_BYTE, world, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  MPI_Reduce(outgoing, incoming, 800, MPI_BYTE, MPI_BOR, 1, world);
  MPI_Scan(outgoing, incoming, 900, MPI_BYTE, MPI_BOR, world);

  MPI_Send_init(outgoing, 11, MPI_BYTE, rank, 0, world, &request);
  for (int round = 0; round < 3; round++) {
    MPI_Start(&request);
    MPI_Recv(incoming, 11, MPI_BYTE, rank, 0, world, MPI_STATUS_IGNORE);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
  }
  MPI_Send(outgoing, 12, MPI_BYTE, MPI_PROC_NULL, 0, world);

  MPI_Win_create(incoming, sizeof incoming, 1, MPI_INFO_NULL, world, &window);
  MPI_Win_fence(0, window);
  MPI_Put(outgoing, 1000, MPI_BYTE, (rank + 1) % 3, 0, 1000, MPI_BYTE, window);
  MPI_Win_fence(0, window);
  MPI_Win_free(&window);
  return MPI_Finalize();
}
