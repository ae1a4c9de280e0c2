// ranks: 3
/* Collective writes of long runs that take turns in the file. Where they overlap, the highest rank wins. */
#include "mpi_io_check.h"

enum { STRIPE = 96 << 10, TURNS = 3, MOST_RANKS = 3, FILE_BYTES = (MOST_RANKS * TURNS + 1) * STRIPE };

/* How the last rank departs from taking its own stripe in each turn. */
enum departure { NONE, OVERLAPS_BY_A_BYTE, ENDS_IN_SHORT_RUNS, WRITES_NOTHING, WRITES_LITTLE, DEPARTURES };

/* Too many for the leader to compare, though the runs are still long on average. */
enum { SHORT_RUNS = 4, MOST_RUNS = TURNS + SHORT_RUNS };

struct runs {
    int count, lengths[MOST_RUNS], offsets[MOST_RUNS];
};

static struct runs runs_of(int writer, enum departure departure) {
    struct runs runs = {TURNS};
    for (int turn = 0; turn < TURNS; turn++) {
        runs.lengths[turn] = STRIPE;
        runs.offsets[turn] = (turn * size + writer) * STRIPE;
    }
    if (writer < size - 1)
        return runs;
    runs.lengths[1] += departure == OVERLAPS_BY_A_BYTE;
    if (departure == WRITES_NOTHING)
        runs.count = 0;
    if (departure == WRITES_LITTLE)
        runs = (struct runs){1, {100}, {STRIPE - 50}};
    for (int index = 0; departure == ENDS_IN_SHORT_RUNS && index < SHORT_RUNS; index++) {
        runs.lengths[runs.count] = 1;
        runs.offsets[runs.count++] = TURNS * size * STRIPE + 2 * index;
    }
    return runs;
}

static char byte_of(int writer, int offset) { return 1 + writer + offset % 83 * MOST_RANKS; }

static void write_and_check(enum departure departure) {
    static char data[FILE_BYTES], expected[FILE_BYTES], actual[FILE_BYTES];
    int bytes = 0, end = 0;
    memset(expected, 0, sizeof expected);
    for (int writer = 0; writer < size; writer++) {
        struct runs runs = runs_of(writer, departure);
        for (int index = 0; index < runs.count; index++) {
            for (int at = runs.offsets[index]; at < runs.offsets[index] + runs.lengths[index]; at++) {
                expected[at] = byte_of(writer, at);
                end = at >= end ? at + 1 : end;
                if (writer == rank)
                    data[bytes++] = expected[at];
            }
        }
    }

    struct runs own = runs_of(rank, departure);
    MPI_Datatype filetype;
    MPI_Type_indexed(own.count, own.lengths, own.offsets, MPI_BYTE, &filetype);
    MPI_File file = scratch_file(WORLD, "stripes");
    OK(MPI_File_set_view(file, 0, MPI_BYTE, committed(filetype), "native", NO_INFO));
    MPI_Status status;
    OK(MPI_File_write_all(file, data, bytes, MPI_BYTE, &status));
    CHECK(count_of(&status, MPI_BYTE) == bytes && size_of(file) == end);
    OK(MPI_File_set_view(file, 0, MPI_BYTE, MPI_BYTE, "native", NO_INFO));
    OK(MPI_File_read_at(file, 0, actual, end, MPI_BYTE, IGNORE));
    CHECK(!memcmp(actual, expected, end));
    OK(MPI_File_close(&file));
    MPI_Type_free(&filetype);
}

static void stripes(void) {
    CHECK(size <= MOST_RANKS);
    for (enum departure departure = NONE; departure < DEPARTURES; departure++)
        write_and_check(departure);
}

RUN(3, stripes)
