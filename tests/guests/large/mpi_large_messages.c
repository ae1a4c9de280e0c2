// ranks: 2
// memory: 10240
// checkpoints: 4
/* Messages, collectives and one-sided accesses of over 4 GiB each. */
#include "../mpi_check.h"

/* Only one byte in STEP is not zero, which keeps the checkpoints small. */
#define BYTES ((4l << 30) + (1 << 20))
enum { STEP = (16 << 20) + 1, ROW = 1 << 20 };

static unsigned char *data;

static void mark(long first, long end, int seed) {
    for (long at = first; at < end; at += STEP)
        data[at] = (at - first) / STEP % 50 + seed;
    data[end - 1] = seed;
}

static int is_marked(long first, long end, int factor, int seed) {
    for (long at = first; at < end; at += STEP)
        if (data[at] != (at - first) / STEP % 50 * factor + seed)
            return 0;
    return data[end - 1] == seed;
}

static MPI_Datatype rows(long bytes) {
    MPI_Datatype type;
    MPI_Type_vector(bytes / ROW, ROW, ROW, MPI_BYTE, &type);
    MPI_Type_commit(&type);
    return type;
}

static void message(void) {
    CHECK(data = calloc(BYTES, 1));
    mark(0, BYTES, rank + 1);
    if (rank == 0) {
        MPI_Send(data, 1, rows(BYTES), 1, 0, WORLD);
    } else {
        MPI_Status status;
        MPI_Count bytes;
        MPI_Recv(data, BYTES / sizeof(long), MPI_LONG, 0, 0, WORLD, &status);
        MPI_Get_elements_x(&status, MPI_BYTE, &bytes);
        CHECK(bytes == BYTES);
    }
    CHECK(is_marked(0, BYTES, 1, 1));
}

/* Its packed copy has more bytes than an int counts. */
static void in_place(void) {
    const long bytes = BYTES / 2 + ROW / 2;
    mark(0, bytes, rank + 1);
    MPI_Sendrecv_replace(data, 1, rows(bytes), next, 0, previous, 0, WORLD, MPI_STATUS_IGNORE);
    CHECK(is_marked(0, bytes, 1, previous + 1));
}

static void reduction(void) {
    mark(0, BYTES, rank + 1);
    MPI_Allreduce(MPI_IN_PLACE, data, BYTES / sizeof(long), MPI_LONG, MPI_SUM, WORLD);
    CHECK(is_marked(0, BYTES, 2, 3));
}

static void window(void) {
    MPI_Win win;
    mark(0, BYTES, rank + 1);
    MPI_Win_create(data, BYTES, 1, MPI_INFO_NULL, WORLD, &win);
    MPI_Win_fence(0, win);
    if (rank == 1)
        MPI_Put(data, BYTES / sizeof(long), MPI_LONG, 0, 0, 1, rows(BYTES), win);
    MPI_Win_fence(0, win);
    CHECK(is_marked(0, BYTES, 1, 2));
    MPI_Win_free(&win);
}

/* One rank's counts add up to more than an int holds, and the other's do not. */
static void gathering(void) {
    enum { PART = (1 << 30) + ROW };
    mark(rank * (long)PART, (rank + 1l) * PART, rank + 7);
    MPI_Allgather(MPI_IN_PLACE, 0, MPI_BYTE, data, rank ? 1 : PART, rank ? rows(PART) : MPI_BYTE, WORLD);
    CHECK(is_marked(0, PART, 1, 7) && is_marked(PART, 2l * PART, 1, 8));
}

static void add(void *from, void *into, int *count, MPI_Datatype *type) {
    CHECK(*count > 0);
    for (int index = 0; index < *count; index++)
        ((char *)into)[index] += ((char *)from)[index];
}

static void scattering(void) {
    enum { PART = (1 << 30) + ROW };
    MPI_Op op;
    MPI_Op_create(add, 1, &op);
    mark(0, PART, 1), mark(PART, 2l * PART, 2);
    MPI_Reduce_scatter_block(MPI_IN_PLACE, data, PART, MPI_CHAR, op, WORLD);
    CHECK(is_marked(0, PART, 2, 2 * (rank + 1)));
}

RUN(1, message, in_place, reduction, window, gathering, scattering)
