// ranks: 4
/* The two file pointers, the end of a file, non-blocking and split access, atomic mode, and threads. */
#include "mpi_io_check.h"
#include <pthread.h>

static MPI_Offset position_of(MPI_File file) {
    MPI_Offset position;
    OK(MPI_File_get_position(file, &position));
    return position;
}

static MPI_Offset shared_position_of(MPI_File file) {
    MPI_Offset position;
    OK(MPI_File_get_position_shared(file, &position));
    MPI_Barrier(WORLD);
    return position;
}

static void own_pointer(void) {
    MPI_File file = scratch_file(WORLD, "own");
    MPI_Status status;
    MPI_Offset offset;
    int *values = pattern(10, rank), found[12];
    interleave(file, rank, size, 3, MPI_INT);
    OK(MPI_File_write(file, values, 4, MPI_INT, &status));
    OK(MPI_File_write_at(file, 9, values + 9, 1, MPI_INT, IGNORE));
    CHECK(count_of(&status, MPI_INT) == 4 && position_of(file) == 4);
    OK(MPI_File_write_all(file, values + 4, 5, MPI_INT, IGNORE));
    OK(MPI_File_get_byte_offset(file, 7, &offset));
    CHECK(offset == 4 * (2 * 3 * size + 3 * rank + 1));
    settle(file);

    /* The file ends in the last rank's fourth block, so the others see all of theirs. */
    int visible = rank == size - 1 ? 10 : 12;
    OK(MPI_File_seek(file, -2, MPI_SEEK_END));
    CHECK(position_of(file) == visible - 2);
    OK(MPI_File_seek(file, 2 - visible, MPI_SEEK_CUR));
    OK(MPI_File_read_all(file, found, 12, MPI_INT, &status));
    CHECK(count_of(&status, MPI_INT) == visible && is_pattern(found, 10, rank) && position_of(file) == 12);
    OK(MPI_File_read(file, found, 12, MPI_INT, &status));
    CHECK(count_of(&status, MPI_INT) == 0);

    MPI_Datatype triple;
    int elements;
    MPI_Type_contiguous(3, MPI_INT, &triple);
    OK(MPI_File_read_at(file, visible - 4, found, 2, committed(triple), &status));
    MPI_Get_elements(&status, triple, &elements);
    CHECK(count_of(&status, triple) == MPI_UNDEFINED && elements == 4);
    MPI_Type_free(&triple);
    OK(MPI_File_close(&file));
    free(values);
}

static void shared_pointer(void) {
    enum { RECORDS = 20, LENGTH = 5 };
    MPI_File file = scratch_file(WORLD, "shared");
    MPI_Request request;
    MPI_Status status;
    OK(MPI_File_set_view(file, 6, MPI_INT, MPI_INT, "native", NO_INFO));
    for (int record = 0; record < RECORDS; record++) {
        int *values = pattern(LENGTH, rank * RECORDS + record);
        if (record % 2)
            OK(MPI_File_write_shared(file, values, LENGTH, MPI_INT, IGNORE));
        else
            OK(MPI_File_iwrite_shared(file, values, LENGTH, MPI_INT, &request) ?: MPI_Wait(&request, IGNORE));
        free(values);
    }
    settle(file);
    CHECK(shared_position_of(file) == size * RECORDS * LENGTH && position_of(file) == 0);

    /* Whoever gets which, each record is read once, and whole. */
    int seen[4 * RECORDS] = {0}, found[LENGTH];
    OK(MPI_File_seek_shared(file, -size * RECORDS * LENGTH, MPI_SEEK_END));
    for (;;) {
        OK(MPI_File_read_shared(file, found, LENGTH, MPI_INT, &status));
        if (count_of(&status, MPI_INT) == 0)
            break;
        CHECK(is_pattern(found, LENGTH, found[0] / 1000));
        seen[found[0] / 1000]++;
    }
    MPI_Allreduce(MPI_IN_PLACE, seen, COUNT(seen), MPI_INT, MPI_SUM, WORLD);
    for (int record = 0; record < COUNT(seen); record++)
        CHECK(seen[record] == 1);
    OK(MPI_File_close(&file));
}

static void ordered(void) {
    MPI_File file = scratch_file(WORLD, "ordered");
    MPI_Status status;
    int length = SMALL + rank * LARGE, total = size * SMALL + size * (size - 1) / 2 * LARGE;
    int *values = pattern(length, rank), *found = pattern(length, -1);
    OK(MPI_File_set_view(file, 0, MPI_INT, MPI_INT, "native", NO_INFO));
    OK(MPI_File_write_ordered(file, &rank, 1, MPI_INT, IGNORE));
    OK(MPI_File_write_ordered_begin(file, values, length, MPI_INT));
    OK(MPI_File_write_ordered_end(file, values, &status));
    CHECK(count_of(&status, MPI_INT) == length);
    settle(file);
    CHECK(shared_position_of(file) == size + total);
    OK(MPI_File_read_at(file, size + rank * SMALL + rank * (rank - 1) / 2 * LARGE, found, length, MPI_INT, IGNORE));
    CHECK(is_pattern(found, length, rank));

    int first = -1;
    memset(found, 0, length * sizeof *found);
    OK(MPI_File_seek_shared(file, 0, MPI_SEEK_SET));
    OK(MPI_File_read_ordered_begin(file, &first, 1, MPI_INT));
    OK(MPI_File_read_ordered_end(file, &first, IGNORE));
    OK(MPI_File_read_ordered(file, found, length, MPI_INT, &status));
    CHECK(first == rank && is_pattern(found, length, rank) && count_of(&status, MPI_INT) == length);
    OK(MPI_File_close(&file));
    free(values);
    free(found);
}

/* Each rank starts only after the one before it has, and all but the last then wait in a barrier. */
static void collectives_in_the_background(void) {
    enum { PARTS = 3 };
    MPI_File file = scratch_file(WORLD, "background");
    MPI_Request requests[PARTS];
    MPI_Status statuses[PARTS];
    MPI_Datatype part;
    int *values = pattern(PARTS * LARGE, rank), *found = pattern(PARTS * LARGE + 5, -1);
    interleave(file, rank, size, 2, MPI_INT);
    MPI_Type_contiguous(LARGE, MPI_INT, &part);
    MPI_Type_commit(&part);
    if (rank > 0)
        MPI_Recv(NULL, 0, MPI_INT, previous, 0, WORLD, IGNORE);
    for (int index = 0; index < PARTS; index++)
        OK(MPI_File_iwrite_all(file, values + index * LARGE, 1, part, &requests[index]));
    MPI_Type_free(&part);
    CHECK(position_of(file) == PARTS * LARGE);
    if (rank < size - 1)
        MPI_Send(NULL, 0, MPI_INT, next, 0, WORLD);
    else
        OK(MPI_Waitall(PARTS, requests, statuses));
    MPI_Barrier(WORLD);
    if (rank < size - 1)
        OK(MPI_Waitall(PARTS, requests, statuses));
    CHECK(count_of(&statuses[PARTS - 1], MPI_INT) == LARGE);
    settle(file);

    /* A blocking collective may follow one that is not complete. */
    OK(MPI_File_iread_at_all(file, LARGE, found + LARGE, 2 * LARGE + 5, MPI_INT, requests));
    OK(MPI_File_read_at_all(file, 0, found, LARGE, MPI_INT, IGNORE));
    for (int is_done = 0; !is_done;)
        OK(MPI_Test(requests, &is_done, statuses));
    CHECK(count_of(statuses, MPI_INT) == 2 * LARGE && is_pattern(found, PARTS * LARGE, rank));
    OK(MPI_File_close(&file));
    free(values);
    free(found);
}

static void atomic_mode(void) {
    enum { LENGTH = 3000 };
    MPI_File file = scratch_file(WORLD, "atomic");
    int values[LENGTH], is_atomic;
    interleave(file, 0, 400, 1, MPI_INT);
    OK(MPI_File_write_at_all(file, 0, memset(values, 0, sizeof values), LENGTH, MPI_INT, IGNORE));
    OK(MPI_File_set_atomicity(file, 1));
    OK(MPI_File_get_atomicity(file, &is_atomic));
    CHECK(is_atomic);
    for (int round = 0; round < 3; round++) {
        for (int index = 0; index < LENGTH; index++)
            values[index] = round * size + rank + 1;
        OK(MPI_File_write_at(file, 0, values, LENGTH, MPI_INT, IGNORE));
        OK(MPI_File_read_at(file, 0, values, LENGTH, MPI_INT, IGNORE));
        CHECK(values[0] > 0 && !memcmp(values, values + 1, sizeof values - sizeof *values));
    }
    OK(MPI_File_close(&file));
}

/* Half of the ranks write collectively, with holes, while the others fill those holes by themselves. */
static void holes_that_others_fill(void) {
    enum { LENGTH = 6000 };
    MPI_Comm half;
    MPI_File file, whole = scratch_file(WORLD, "holes");
    int *values = pattern(LENGTH, rank);
    MPI_Comm_split(WORLD, rank % 2, 0, &half);
    OK(MPI_File_open(half, "holes", MPI_MODE_WRONLY, NO_INFO, &file));
    interleave(file, rank, size, 1, MPI_INT);
    for (int first = 0; first < LENGTH; first += LENGTH / 20)
        OK((rank % 2 ? MPI_File_write : MPI_File_write_all)(file, values + first, LENGTH / 20, MPI_INT, IGNORE));
    OK(MPI_File_close(&file));
    settle(whole);
    interleave(whole, next, size, 1, MPI_INT);
    OK(MPI_File_read(whole, values, LENGTH, MPI_INT, IGNORE));
    CHECK(is_pattern(values, LENGTH, next));
    OK(MPI_File_close(&whole));
    MPI_Comm_free(&half);
    free(values);
}

enum { THREADS = 3, ENTRIES = 10 };
static MPI_File journal;

static void *append_entries(void *number) {
    int id = rank * THREADS + (intptr_t)number;
    for (int entry = 0; entry < ENTRIES; entry++)
        OK(MPI_File_write_shared(journal, (int[]){id, entry}, 2, MPI_INT, IGNORE));
    return NULL;
}

static void threads(void) {
    pthread_t threads[THREADS];
    journal = scratch_file(WORLD, "journal");
    OK(MPI_File_set_atomicity(journal, 1));
    for (intptr_t number = 0; number < THREADS; number++)
        CHECK(pthread_create(&threads[number], NULL, append_entries, (void *)number) == 0);
    for (int number = 0; number < THREADS; number++)
        pthread_join(threads[number], NULL);
    MPI_Barrier(WORLD);
    int entries[4 * THREADS * ENTRIES][2], counts[4 * THREADS] = {0};
    CHECK(size_of(journal) == sizeof entries);
    OK(MPI_File_read_at_all(journal, 0, entries, 2 * COUNT(entries), MPI_INT, IGNORE));
    for (int index = 0; index < COUNT(entries); index++)
        CHECK(entries[index][1] == counts[entries[index][0]]++);
    OK(MPI_File_close(&journal));
}

int main(void) {
    MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &(int){0});
    locate();
    own_pointer();
    shared_pointer();
    ordered();
    collectives_in_the_background();
    atomic_mode();
    holes_that_others_fill();
    threads();
    return MPI_Finalize();
}
