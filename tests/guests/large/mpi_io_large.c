// ranks: 2
// memory: 6144
// checkpoints: 2
/* Single accesses of over 2 GiB, to a file of over 4 GiB, in blocks and interleaved. */
#include "../mpi_io_check.h"

/* Only one byte in STEP is not zero, which keeps the checkpoints small. */
enum { ROW = 1 << 20, ROWS = 2050, STEP = (16 << 20) + 1 };
#define BYTES ((long)ROW * ROWS)

static unsigned char *data;

static void mark(int seed) {
    for (long at = 0; at < BYTES; at += STEP)
        data[at] = at / STEP + seed;
    data[BYTES - 1] = seed;
}

static void expect(int error, const MPI_Status *status, int seed) {
    MPI_Count bytes;
    MPI_Get_elements_x(status, MPI_BYTE, &bytes);
    CHECK(error == MPI_SUCCESS && bytes == BYTES && data[BYTES - 1] == seed);
    for (long at = 0; at < BYTES; at += STEP)
        CHECK(data[at] == at / STEP + seed);
    mark(0);
}

int main(void) {
    MPI_Init(NULL, NULL);
    locate();
    MPI_File file = scratch_file(WORLD, "large");
    MPI_Datatype row;
    MPI_Status status;
    MPI_Type_contiguous(ROW, MPI_BYTE, &row);
    MPI_Type_commit(&row);
    CHECK(data = calloc(BYTES, 1));

    mark(1 + rank);
    expect(MPI_File_write_at_all(file, rank * BYTES, data, ROWS, row, &status), &status, 1 + rank);
    CHECK(size_of(file) == size * BYTES);
    expect(MPI_File_read_at(file, next * BYTES, data, ROWS, row, &status), &status, 1 + next);

    interleave(file, rank, size, 1000, MPI_BYTE);
    mark(3 + rank);
    expect(MPI_File_write_all(file, data, ROWS, row, &status), &status, 3 + rank);
    interleave(file, next, size, 1000, MPI_BYTE);
    expect(MPI_File_read_all(file, data, ROWS, row, &status), &status, 3 + next);
    OK(MPI_File_close(&file));
    return MPI_Finalize();
}
