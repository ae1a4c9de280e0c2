/* Collective writes and reads through MPI-IO, in the patterns that simulations have. Each time is that of opening a
 * file, setting a view, moving all data and closing the file. Every write makes a new file. */
#include "timing.h"
#include <mpi.h>
#include <stdlib.h>

enum { EDGE = 256, DOUBLES = EDGE * EDGE * EDGE, GHOSTS = 2 };

static int rank, size;
static double *data;

struct pattern {
    const char *name;
    MPI_Offset displacement;
    MPI_Datatype filetype, type;
    /* Each call moves `count` items, from the same buffer. */
    int count, calls;
    int is_independent;
};

static void time_access(struct pattern pattern, int writes) {
    MPI_File file;
    MPI_Barrier(MPI_COMM_WORLD);
    double start = nanoseconds();
    MPI_File_open(MPI_COMM_WORLD, "data", writes ? MPI_MODE_CREATE | MPI_MODE_WRONLY : MPI_MODE_RDONLY, MPI_INFO_NULL,
                  &file);
    MPI_File_set_view(file, pattern.displacement, MPI_DOUBLE, pattern.filetype, "native", MPI_INFO_NULL);
    for (int call = 0; call < pattern.calls; call++) {
        if (writes)
            (pattern.is_independent ? MPI_File_write : MPI_File_write_all)(file, data, pattern.count, pattern.type,
                                                                           MPI_STATUS_IGNORE);
        else
            (pattern.is_independent ? MPI_File_read : MPI_File_read_all)(file, data, pattern.count, pattern.type,
                                                                         MPI_STATUS_IGNORE);
    }
    MPI_File_close(&file);
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0)
        printf("%s %s %.0f\n", writes ? "write" : "read", pattern.name, nanoseconds() - start);
}

static void measure(struct pattern pattern) {
    MPI_Type_commit(&pattern.filetype);
    MPI_Type_commit(&pattern.type);
    time_access(pattern, 1);
    time_access(pattern, 0);
    if (rank == 0)
        MPI_File_delete("data", MPI_INFO_NULL);
}

/* A virtual machine gives idle memory back to its host, and whoever first fills the page cache again waits for that. */
static void warm_up(void) {
    MPI_File file;
    MPI_File_open(MPI_COMM_WORLD, "data", MPI_MODE_CREATE | MPI_MODE_WRONLY | MPI_MODE_DELETE_ON_CLOSE, MPI_INFO_NULL,
                  &file);
    int count = DOUBLES / size;
    MPI_File_write_at(file, rank * count * sizeof *data, data, count, MPI_DOUBLE, MPI_STATUS_IGNORE);
    MPI_File_close(&file);
    MPI_Barrier(MPI_COMM_WORLD);
}

/* The ranks take turns in the file, with `length` doubles each. The last `unwritten` of those are holes. */
static struct pattern in_turns(const char *name, int length, int unwritten, int doubles, int calls) {
    MPI_Datatype block, tile;
    MPI_Type_contiguous(length - unwritten, MPI_DOUBLE, &block);
    MPI_Type_create_resized(block, 0, (MPI_Aint)size * length * sizeof(double), &tile);
    int turns = doubles / length / size / calls;
    return (struct pattern){name,       rank * length * sizeof(double), tile,
                            MPI_DOUBLE, turns * (length - unwritten),   calls};
}

/* A cube that is divided along its fastest axes first, so that rows are cut. Each rank's part has ghost cells. */
static struct pattern subarray(void) {
    int grid[3] = {0}, own[3], starts[3], padded[3], left = rank;
    MPI_Dims_create(size, 3, grid);
    for (int axis = 0; axis < 3; left /= grid[axis++]) {
        own[axis] = EDGE / grid[axis];
        starts[axis] = left % grid[axis] * own[axis];
        padded[axis] = own[axis] + 2 * GHOSTS;
    }
    struct pattern pattern = {"subarray", .count = 1, .calls = 1};
    MPI_Type_create_subarray(3, (int[]){EDGE, EDGE, EDGE}, own, starts, MPI_ORDER_FORTRAN, MPI_DOUBLE,
                             &pattern.filetype);
    MPI_Type_create_subarray(3, padded, own, (int[]){GHOSTS, GHOSTS, GHOSTS}, MPI_ORDER_FORTRAN, MPI_DOUBLE,
                             &pattern.type);
    return pattern;
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_ARE_FATAL);
    long doubles = 2l * DOUBLES / size;
    data = malloc(doubles * sizeof *data);
    for (long index = 0; index < doubles; index++)
        data[index] = index + rank;

    warm_up();
    measure(in_turns("blocks", DOUBLES / size, 0, DOUBLES, 1));
    measure(in_turns("stripes", 1 << 15, 0, DOUBLES, 1));
    measure(subarray());
    measure(in_turns("records", 5, 0, DOUBLES / 8, 1));
    measure(in_turns("fields", 8, 5, DOUBLES / 8, 1));
    measure(in_turns("small steps", 512, 0, 2000 * 512 * size, 2000));
    struct pattern alone = in_turns("alone", 5, 0, DOUBLES / 8, 1);
    alone.is_independent = 1;
    measure(alone);
    return MPI_Finalize();
}
