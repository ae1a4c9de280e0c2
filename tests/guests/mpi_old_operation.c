// ranks: 3
// checkpoints: 5
/* Old programs cast an operation of another type to MPI_User_function, and native libraries run it. */
#include "mpi_check.h"

static int concatenate(long *from, long *into, int *count) {
    for (int index = 0; index < *count; index++)
        into[index] = from[index] * 10 + into[index] % 10;
    return 0;
}

static void reduces(void) {
    MPI_Op op;
    long digit = rank + 1, digits = 0;
    MPI_Op_create((MPI_User_function *)concatenate, 0, &op);
    MPI_Reduce(&digit, &digits, 1, MPI_LONG, op, 0, WORLD);
    CHECK(rank > 0 || digits == 123);
    MPI_Op_free(&op);
}

RUN(100, reduces)
