#include <mpi.h>
#include <stdio.h>

extern "C" int total(int value, MPI_Op op);

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  MPI_Op add;
  auto function = [](void *in, void *sum, int *, MPI_Datatype *) { *(int *)sum += *(int *)in; };
  MPI_Op_create(function, true, &add);
  int rank;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  int ranks = total(1, MPI_SUM), all = total(rank + 1, add);
  if (rank == 0)
    printf("%d ranks, %d in all, given %s\n", ranks, all, argv[1]);
  MPI_Finalize();
}
