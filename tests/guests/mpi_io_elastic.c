// ranks: 3
// resize: yes
/* Each step appends a row to a file, written by however many ranks there are. */
#include "mpi_io_check.h"

enum { CELLS = 420, STEPS = 60 };

static MPI_File file;
static int step;

static void open_rows(void) {
    locate();
    OK(MPI_File_open(WORLD, "rows", MPI_MODE_CREATE | MPI_MODE_RDWR, NO_INFO, &file));
    interleave(file, rank, size, 1, MPI_INT);
}

/* The file stays open until after the change, so the ranks that stay close one that has lost members. */
static void adapt(void) {
    MPI_Comm bridge, new_world;
    MPI_Comm_adapt_begin(&bridge, &new_world, &(int){0}, &(int){0}, &(int){0});
    if (bridge != MPI_COMM_NULL)
        MPI_Comm_free(&bridge);
    if (new_world != MPI_COMM_NULL)
        MPI_Comm_free(&new_world);
    MPI_Comm_adapt_commit();
    MPI_Bcast(&step, 1, MPI_INT, 0, WORLD);
    if (file != MPI_FILE_NULL)
        OK(MPI_File_close(&file));
    open_rows();
}

int main(void) {
    static int cells[STEPS * CELLS];
    int status, pending;
    MPI_Init_adapt(NULL, NULL, &status);
    if (status == MPI_ADAPT_STATUS_JOINING)
        adapt();
    else
        open_rows();
    while (step < STEPS) {
        for (int index = 0; index < CELLS / size; index++)
            cells[index] = step * CELLS + index * size + rank;
        OK(MPI_File_write_at_all(file, step * CELLS / size, cells, CELLS / size, MPI_INT, IGNORE));
        work(50000);
        step++;
        MPI_Probe_adapt(&pending, &status, NULL);
        if (pending == MPI_ADAPT_TRUE)
            adapt();
    }
    OK(MPI_File_set_view(file, 0, MPI_INT, MPI_INT, "native", NO_INFO));
    OK(MPI_File_read_all(file, cells, COUNT(cells), MPI_INT, IGNORE));
    CHECK(is_pattern(cells, COUNT(cells), 0) && size_of(file) == sizeof cells);
    OK(MPI_File_close(&file));
    return MPI_Finalize();
}
