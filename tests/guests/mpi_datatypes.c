// ranks: 2
#include "mpi_check.h"
#include <stddef.h>

static int is_bounded(MPI_Datatype type, int ints, int lb, int extent, int true_lb, int true_extent) {
    int bytes;
    MPI_Aint bounds[4];
    MPI_Type_size(type, &bytes);
    MPI_Type_get_extent(type, &bounds[0], &bounds[1]);
    MPI_Type_get_true_extent(type, &bounds[2], &bounds[3]);
    return bytes == 4 * ints && bounds[0] == 4 * lb && bounds[1] == 4 * extent && bounds[2] == 4 * true_lb &&
           bounds[3] == 4 * true_extent;
}

/* Sends `count` of the type from the middle of a ramp, receives it back the other way, and frees it. */
static void selects(MPI_Datatype type, int count, const int *expected, int ints) {
    int ramp[200], packed[50], back[200] = {0};
    for (int index = 0; index < 200; index++)
        ramp[index] = index - 100;
    MPI_Type_commit(&type);
    MPI_Status status;
    MPI_Sendrecv(ramp + 100, count, type, next, 0, packed, 50, MPI_INT, previous, 0, WORLD, &status);
    CHECK(is_status(&status, previous, 0, ints) && !memcmp(packed, expected, ints * sizeof(int)));
    MPI_Request request;
    MPI_Irecv(back + 100, count, type, previous, 0, WORLD, &request);
    MPI_Type_free(&type);
    MPI_Send(packed, ints, MPI_INT, next, 0, WORLD);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    for (int index = 0; index < ints; index++)
        back[100 + expected[index]] -= expected[index];
    CHECK(!memcmp(back, (int[200]){0}, sizeof back));
}

#define SELECTS(type, count, ...) selects(type, count, (int[]){__VA_ARGS__}, COUNT(((int[]){__VA_ARGS__})))

static void constructors(void) {
    MPI_Datatype type, inner, outer;
    MPI_Type_vector(2, 2, -3, MPI_INT, &type);
    CHECK(is_bounded(type, 4, -3, 5, -3, 5));
    SELECTS(type, 2, 0, 1, -3, -2, 5, 6, 2, 3);
    MPI_Type_indexed(3, (int[]){2, 0, 1}, (int[]){4, 40, 1}, MPI_INT, &type);
    CHECK(is_bounded(type, 3, 1, 5, 1, 5));
    SELECTS(type, 2, 4, 5, 1, 9, 10, 6);
    MPI_Type_create_indexed_block(2, 2, (int[]){2, 0}, MPI_INT, &type);
    SELECTS(type, 1, 2, 3, 0, 1);
    MPI_Type_create_hindexed(2, (int[]){1, 2}, (MPI_Aint[]){8, 12}, MPI_INT, &type);
    SELECTS(type, 2, 2, 3, 4, 5, 6, 7);
    MPI_Type_create_hindexed_block(2, 1, (MPI_Aint[]){8, -8}, MPI_INT, &type);
    SELECTS(type, 1, 2, -2);

    MPI_Type_create_resized(MPI_INT, -4, 12, &inner);
    MPI_Type_contiguous(2, inner, &outer);
    MPI_Type_free(&inner);
    CHECK(is_bounded(outer, 2, -1, 6, 0, 4));
    MPI_Type_create_hvector(2, 2, 80, outer, &type);
    SELECTS(type, 1, 0, 3, 6, 9, 20, 23, 26, 29);
    MPI_Type_dup(outer, &type);
    MPI_Type_free(&outer);
    SELECTS(type, 2, 0, 3, 6, 9);
}

static void arrays(void) {
    MPI_Datatype type;
    int sizes[] = {4, 5}, parts[] = {2, 2}, starts[] = {1, 3};
    MPI_Type_create_subarray(2, sizes, parts, starts, MPI_ORDER_C, MPI_INT, &type);
    CHECK(is_bounded(type, 4, 0, 20, 8, 7));
    SELECTS(type, 2, 8, 9, 13, 14, 28, 29, 33, 34);
    MPI_Type_create_subarray(2, sizes, parts, starts, MPI_ORDER_FORTRAN, MPI_INT, &type);
    SELECTS(type, 1, 13, 14, 17, 18);
    int kinds[] = {MPI_DISTRIBUTE_BLOCK, MPI_DISTRIBUTE_CYCLIC}, arguments[] = {MPI_DISTRIBUTE_DFLT_DARG, 2};
    MPI_Type_create_darray(4, 2, 2, sizes, kinds, arguments, parts, MPI_ORDER_C, MPI_INT, &type);
    CHECK(is_bounded(type, 6, 0, 20, 10, 10));
    SELECTS(type, 1, 10, 11, 14, 15, 16, 19);
    MPI_Type_create_darray(4, 1, 2, sizes, kinds, arguments, parts, MPI_ORDER_FORTRAN, MPI_INT, &type);
    SELECTS(type, 1, 8, 9, 12, 13);
}

static void contents(void) {
    MPI_Datatype inner, type, part;
    int counts[3], combiner, integers[5], length;
    char name[MPI_MAX_OBJECT_NAME];
    MPI_Type_vector(2, 1, 2, MPI_INT, &inner);
    MPI_Type_indexed(2, (int[]){1, 1}, (int[]){3, 0}, inner, &type);
    MPI_Type_free(&inner);
    MPI_Type_get_envelope(type, &counts[0], &counts[1], &counts[2], &combiner);
    CHECK(combiner == MPI_COMBINER_INDEXED && !memcmp(counts, (int[]){5, 0, 1}, sizeof counts));
    MPI_Type_get_contents(type, 5, 0, 1, integers, NULL, &part);
    CHECK(!memcmp(integers, (int[]){2, 1, 1, 3, 0}, sizeof integers));
    SELECTS(type, 1, 9, 11, 0, 2);
    SELECTS(part, 1, 0, 2);
    MPI_Type_match_size(MPI_TYPECLASS_REAL, 8, &type);
    MPI_Type_size(type, &length);
    CHECK(length == 8);
    MPI_Type_get_name(MPI_DOUBLE_INT, name, &length);
    CHECK(!strcmp(name, "MPI_DOUBLE_INT") && length == 14);
}

struct particle {
    char kind;
    double position[2];
    short charge;
};

/* Large enough to go in pieces, which end in the middle of a field. */
static void structs(void) {
    enum { PARTICLES = 40000 };
    static struct particle out[PARTICLES], in[PARTICLES];
    MPI_Aint offsets[] = {0, offsetof(struct particle, position), offsetof(struct particle, charge)}, lb, extent;
    MPI_Datatype type;
    MPI_Type_create_struct(3, (int[]){1, 2, 1}, offsets, (MPI_Datatype[]){MPI_CHAR, MPI_DOUBLE, MPI_SHORT}, &type);
    MPI_Type_commit(&type);
    MPI_Type_get_extent(type, &lb, &extent);
    CHECK(lb == 0 && extent == sizeof *out);
    for (int index = 0; index < PARTICLES; index++)
        out[index].kind = index, out[index].position[1] = index / 3.0, out[index].charge = -index;
    memset(in, 0, sizeof in);
    MPI_Status status;
    MPI_Sendrecv(out, PARTICLES, type, next, 0, in, PARTICLES, type, previous, 0, WORLD, &status);
    CHECK(!memcmp(in, out, sizeof in));

    char packed[64];
    int position = 0, count, elements;
    MPI_Pack(&out[5], 1, type, packed, sizeof packed, &position, WORLD);
    MPI_Pack(&out[6].kind, 1, MPI_CHAR, packed, sizeof packed, &position, WORLD);
    MPI_Pack(out[6].position, 1, MPI_DOUBLE, packed, sizeof packed, &position, WORLD);
    MPI_Sendrecv(packed, position, MPI_PACKED, next, 0, in, 2, type, previous, 0, WORLD, &status);
    MPI_Get_count(&status, type, &count);
    MPI_Get_elements(&status, type, &elements);
    CHECK(count == MPI_UNDEFINED && elements == 6 && in[0].charge == -5 && in[1].kind == 6 && in[1].charge == -1);
    position = 0;
    MPI_Unpack(packed, sizeof packed, &position, &in[9], 1, type, WORLD);
    MPI_Pack_size(1, type, WORLD, &count);
    CHECK(in[9].charge == -5 && position == 19 && count >= 19);
    MPI_Type_free(&type);
}

static void absolute_addresses(void) {
    static double far;
    int near = rank == 0 ? 7 : 0;
    far = near;
    MPI_Aint addresses[2];
    MPI_Datatype type;
    MPI_Get_address(&far, &addresses[0]);
    MPI_Get_address(&near, &addresses[1]);
    MPI_Type_create_struct(2, (int[]){1, 1}, addresses, (MPI_Datatype[]){MPI_DOUBLE, MPI_INT}, &type);
    MPI_Type_commit(&type);
    MPI_Bcast(MPI_BOTTOM, 1, type, 0, WORLD);
    CHECK(far == 7 && near == 7);
    MPI_Type_free(&type);
}

static void columns_gather_into_a_matrix(void) {
    MPI_Datatype column, narrow;
    int own[] = {rank, rank + 2, rank + 4}, matrix[6];
    MPI_Type_vector(3, 1, 2, MPI_INT, &column);
    MPI_Type_create_resized(column, 0, sizeof(int), &narrow);
    MPI_Type_commit(&narrow);
    MPI_Allgather(own, 3, MPI_INT, matrix, 1, narrow, WORLD);
    CHECK(is_pattern(matrix, 6, 0));
    MPI_Type_free(&column);
    MPI_Type_free(&narrow);
}

RUN(4, constructors, arrays, contents, structs, absolute_addresses, columns_gather_into_a_matrix)
