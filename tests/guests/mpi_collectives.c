// ranks: 5
#include "mpi_check.h"

enum { RANKS = 5 };

static int is_blocking, root, count;
static MPI_Request request;

/* Makes the call in its blocking or its non-blocking form. */
#define EITHER(name, nonblocking_name, ...) \
    (is_blocking ? MPI_##name(__VA_ARGS__)  \
                 : (MPI_##nonblocking_name(__VA_ARGS__, &request), MPI_Wait(&request, MPI_STATUS_IGNORE)))

static void vary(void) {
    static int round;
    is_blocking = round % 2;
    count = round / 2 % 2 ? LARGE : SMALL;
    root = round++ % size;
}

/* Parts of different lengths, in reverse order, with a gap after each. */
static int lay_out(int *counts, int *displs, int other) {
    int total = 0;
    for (int peer = size - 1; peer >= 0; total += counts[peer--] + 1) {
        counts[peer] = (peer + other) % 3 * count;
        displs[peer] = total;
    }
    return total;
}

static void fill(int *values, int length, int seed) {
    for (int index = 0; index < length; index++)
        values[index] = seed * 1000 + index;
}

/* With no barrier between them, the ranks spread over many. */
static void broadcasts_back_to_back(void) {
    for (int turn = 0; turn < 30; turn++) {
        int length = turn % 10 ? SMALL : count, *values = pattern(length, rank == turn % size ? turn : -1);
        work(rank == size - 1 ? 20000 : 0);
        EITHER(Bcast, Ibcast, values, length, MPI_INT, turn % size, WORLD);
        CHECK(is_pattern(values, length, turn));
        free(values);
    }
    EITHER(Barrier, Ibarrier, WORLD);
}

static void gathers_and_scatters(void) {
    for (int variant = 0; variant < 4; variant++) {
        int counts[RANKS], displs[RANKS], is_varied = variant / 2, in_place = variant % 2;
        int total = lay_out(counts, displs, 0) + size * count;
        for (int peer = 0; peer < size && !is_varied; peer++)
            counts[peer] = count, displs[peer] = peer * count;
        int length = counts[rank], *own = pattern(length, rank), *all = pattern(total, -9);
        void *part = in_place && rank == root ? MPI_IN_PLACE : own;
        if (in_place)
            fill(all + displs[rank], length, rank);
        if (is_varied)
            EITHER(Gatherv, Igatherv, part, length, MPI_INT, all, counts, displs, MPI_INT, root, WORLD);
        else
            EITHER(Gather, Igather, part, length, MPI_INT, all, count, MPI_INT, root, WORLD);
        for (int peer = 0; peer < size && rank == root; peer++)
            CHECK(is_pattern(all + displs[peer], counts[peer], peer));

        if (part == own)
            fill(own, length, -1);
        if (is_varied)
            EITHER(Scatterv, Iscatterv, all, counts, displs, MPI_INT, part, length, MPI_INT, root, WORLD);
        else
            EITHER(Scatter, Iscatter, all, count, MPI_INT, part, length, MPI_INT, root, WORLD);
        CHECK(is_pattern(own, length, rank));

        fill(all, total, -9);
        if (in_place)
            fill(all + displs[rank], length, rank);
        part = in_place ? MPI_IN_PLACE : own;
        if (is_varied)
            EITHER(Allgatherv, Iallgatherv, part, length, MPI_INT, all, counts, displs, MPI_INT, WORLD);
        else
            EITHER(Allgather, Iallgather, part, length, MPI_INT, all, count, MPI_INT, WORLD);
        for (int peer = 0; peer < size; peer++) {
            int end = displs[peer] + counts[peer];
            CHECK(is_pattern(all + displs[peer], counts[peer], peer) && (!is_varied || all[end] == end - 9000));
        }
        free(own), free(all);
    }
}

static void all_to_all(void) {
    for (int variant = 0; variant < 6; variant++) {
        int counts[RANKS], displs[RANKS], bytes[RANKS], form = variant / 2, in_place = variant % 2;
        MPI_Datatype types[RANKS];
        int total = lay_out(counts, displs, rank) + size * count, *out = pattern(total, -1), *in = pattern(total, -1);
        for (int peer = 0; peer < size; peer++) {
            if (form == 0)
                counts[peer] = count, displs[peer] = peer * count;
            bytes[peer] = displs[peer] * sizeof(int), types[peer] = MPI_INT;
            fill((in_place ? in : out) + displs[peer], counts[peer], rank * size + peer);
        }
        void *source = in_place ? MPI_IN_PLACE : out;
        if (form == 0)
            EITHER(Alltoall, Ialltoall, source, count, MPI_INT, in, count, MPI_INT, WORLD);
        else if (form == 1)
            EITHER(Alltoallv, Ialltoallv, source, counts, displs, MPI_INT, in, counts, displs, MPI_INT, WORLD);
        else
            EITHER(Alltoallw, Ialltoallw, source, counts, bytes, types, in, counts, bytes, types, WORLD);
        for (int peer = 0; peer < size; peer++)
            CHECK(is_pattern(in + displs[peer], counts[peer], peer * size + rank));
        free(out), free(in);
    }
}

/* Whether these are the sums of the patterns of the first `ranks`, from index `first` on. */
static int are_sums(const int *values, int length, int first, int ranks) {
    for (int index = 0; index < length; index++)
        if (values[index] != 500 * ranks * (ranks - 1) + ranks * (first + index))
            return 0;
    return 1;
}

static void reductions(void) {
    int total = size * count, *input = pattern(total, rank), *out = pattern(total, 0), counts[RANKS], first = 0;
    for (int peer = 0; peer < size; peer++)
        counts[peer] = peer % 2 * count + 1, first += peer < rank ? counts[peer] : 0;
    for (int in_place = 0; in_place < 2; in_place++) {
#define SOURCE (fill(out, total, in_place ? rank : -1), in_place ? MPI_IN_PLACE : input)
        EITHER(Reduce, Ireduce, rank == root ? SOURCE : input, rank == root ? out : NULL, count, MPI_INT, MPI_SUM, root,
               WORLD);
        CHECK(rank != root || are_sums(out, count, 0, size));
        EITHER(Allreduce, Iallreduce, SOURCE, out, count, MPI_INT, MPI_SUM, WORLD);
        CHECK(are_sums(out, count, 0, size));
        EITHER(Scan, Iscan, SOURCE, out, count, MPI_INT, MPI_SUM, WORLD);
        CHECK(are_sums(out, count, 0, rank + 1));
        EITHER(Exscan, Iexscan, SOURCE, out, count, MPI_INT, MPI_SUM, WORLD);
        CHECK(rank == 0 || are_sums(out, count, 0, rank));
        EITHER(Reduce_scatter_block, Ireduce_scatter_block, SOURCE, out, count, MPI_INT, MPI_SUM, WORLD);
        CHECK(are_sums(out, count, rank * count, size));
        EITHER(Reduce_scatter, Ireduce_scatter, SOURCE, out, counts, MPI_INT, MPI_SUM, WORLD);
        CHECK(are_sums(out, counts[rank], first, size));
    }
    CHECK(is_pattern(input, total, rank));
    free(input), free(out);
}

/* Rank 0 is in a receive while the others need its part of the collectives. */
static void progress_in_other_calls(void) {
    int sums[4], token = 0;
    MPI_Request requests[4];
    for (int index = 0; index < 4; index++)
        MPI_Iallreduce(&rank, &sums[index], 1, MPI_INT, MPI_SUM, WORLD, &requests[index]);
    if (rank == 0)
        MPI_Recv(&token, 1, MPI_INT, size - 1, 0, WORLD, MPI_STATUS_IGNORE);
    for (int index = 3; index >= 0; index--) {
        MPI_Wait(&requests[index], MPI_STATUS_IGNORE);
        CHECK(sums[index] == size * (size - 1) / 2);
    }
    if (rank == size - 1)
        MPI_Send(&token, 1, MPI_INT, 0, 0, WORLD);
}

RUN(4, vary, broadcasts_back_to_back, gathers_and_scatters, all_to_all, reductions, progress_in_other_calls)
