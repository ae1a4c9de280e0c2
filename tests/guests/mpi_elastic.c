// ranks: 3
// resize: yes
/* A ring of cells, divided among however many ranks there are. */
#include "mpi_check.h"

enum { CELLS = 420, STEPS = 300 };

static unsigned cells[CELLS];
static int step;

static void advance(unsigned *values, int count, unsigned before) {
    for (int index = count - 1; index >= 0; index--)
        values[index] = values[index] * 3 + (index ? values[index - 1] : before);
}

static void adapt(int status) {
    MPI_Comm bridge, new_world;
    int staying, leaving, joining, count;
    MPI_Comm_adapt_begin(&bridge, &new_world, &staying, &leaving, &joining);
    CHECK((new_world == MPI_COMM_NULL) == (status == MPI_ADAPT_STATUS_LEAVING));
    CHECK((bridge != MPI_COMM_NULL) == (joining > 0));
    int old_rank = rank;
    locate();
    if (status == MPI_ADAPT_STATUS_JOINING) {
        MPI_Comm_remote_size(bridge, &count);
        CHECK(size == joining && count == staying);
        old_rank = staying + rank;
    } else {
        CHECK(size == staying + leaving && (rank >= staying) == (status == MPI_ADAPT_STATUS_LEAVING));
        MPI_Allgather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, cells, CELLS / size, MPI_UNSIGNED, WORLD);
    }
    if (bridge != MPI_COMM_NULL) {
        MPI_Bcast(&step, 1, MPI_INT, status == MPI_ADAPT_STATUS_JOINING ? 0 : rank ? MPI_PROC_NULL : MPI_ROOT, bridge);
        MPI_Comm_free(&bridge);
    }
    if (new_world != MPI_COMM_NULL) {
        MPI_Bcast(cells, CELLS, MPI_UNSIGNED, 0, new_world);
        MPI_Comm_free(&new_world);
    }
    MPI_Comm_adapt_commit();
    locate();
    CHECK(status != MPI_ADAPT_STATUS_LEAVING && size == staying + joining && rank == old_rank);
}

int main(void) {
    static unsigned expected[CELLS];
    for (int index = 0; index < CELLS; index++)
        cells[index] = expected[index] = index;
    int status, pending;
    MPI_Info info;
    MPI_Init_adapt(NULL, NULL, &status);
    locate();
    if (status == MPI_ADAPT_STATUS_JOINING) {
        if (rank % 2) {
            MPI_Probe_adapt(&pending, &status, &info);
            CHECK(pending == MPI_ADAPT_TRUE && status == MPI_ADAPT_STATUS_JOINING);
        }
        adapt(status);
    }
    while (step < STEPS) {
        unsigned share = CELLS / size, *own = cells + rank * share, before;
        MPI_Sendrecv(own + share - 1, 1, MPI_UNSIGNED, next, 0, &before, 1, MPI_UNSIGNED, previous, 0, WORLD,
                     MPI_STATUS_IGNORE);
        advance(own, share, before);
        work(20000);
        /* A change that comes after the last probe must not keep the job from ending. */
        if (++step > STEPS - 60)
            continue;
        MPI_Probe_adapt(&pending, &status, &info);
        if (pending == MPI_ADAPT_TRUE)
            adapt(status);
    }
    MPI_Allgather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, cells, CELLS / size, MPI_UNSIGNED, WORLD);
    for (int turn = 0; turn < STEPS; turn++)
        advance(expected, CELLS, expected[CELLS - 1]);
    CHECK(!memcmp(cells, expected, sizeof cells));
    return MPI_Finalize();
}
