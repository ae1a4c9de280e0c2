// ranks: 3
/* Representations other than the native one, and filetypes that random ones seldom are. */
#include "mpi_io_check.h"
#include <stddef.h>

static void read_plainly(MPI_File file, MPI_Offset offset, void *bytes, int count) {
    MPI_Status status;
    settle(file);
    OK(MPI_File_set_view(file, 0, MPI_BYTE, MPI_BYTE, "native", NO_INFO));
    OK(MPI_File_read_at(file, offset, bytes, count, MPI_BYTE, &status));
    CHECK(count_of(&status, MPI_BYTE) == count);
}

static MPI_Aint extent_in(MPI_File file, MPI_Datatype type) {
    MPI_Aint extent;
    OK(MPI_File_get_type_extent(file, type, &extent));
    return extent;
}

struct record {
    char letter;
    double real;
    long whole;
};

static MPI_Datatype record_type(void) {
    MPI_Aint places[] = {0, offsetof(struct record, real), offsetof(struct record, whole)};
    MPI_Datatype type;
    MPI_Type_create_struct(3, (int[]){1, 1, 1}, places, (MPI_Datatype[]){MPI_CHAR, MPI_DOUBLE, MPI_LONG}, &type);
    return committed(type);
}

/* A record has 13 bytes in external32, so windows and conversions end within elements. */
static void external_records(void) {
    enum { RECORDS = 30000, STORED = 13 };
    MPI_File file = scratch_file(WORLD, "records");
    MPI_Datatype type = record_type();
    MPI_Status status;
    struct record *records = calloc(RECORDS, sizeof *records);
    for (int index = 0; index < RECORDS; index++)
        records[index] = (struct record){'a' + rank, 1.0 + index, -2 - index};
    OK(MPI_File_set_view(file, 0, MPI_BYTE, MPI_BYTE, "external32", NO_INFO));
    OK(MPI_File_write_ordered(file, records, RECORDS, type, &status));
    CHECK(count_of(&status, type) == RECORDS && size_of(file) == size * RECORDS * STORED);
    memset(records, 0, RECORDS * sizeof *records);
    OK(MPI_File_read_at(file, next * RECORDS * STORED, records, RECORDS, type, &status));
    CHECK(count_of(&status, type) == RECORDS);
    for (int index = 0; index < RECORDS; index++)
        CHECK(records[index].letter == 'a' + next && records[index].real == 1.0 + index &&
              records[index].whole == -2 - index);

    char first[STORED];
    read_plainly(file, 0, first, STORED);
    CHECK(!memcmp(first, "a\x3f\xf0\0\0\0\0\0\0\xff\xff\xff\xfe", STORED));
    OK(MPI_File_close(&file));
    MPI_Type_free(&type);
    free(records);
}

/* A long has 4 bytes in external32. Strides that count items shrink with it, and those in bytes do not. */
static void scaled_views(void) {
    MPI_File file = scratch_file(WORLD, "scaled");
    MPI_Datatype columns, in_bytes;
    MPI_Type_create_subarray(2, (int[]){2, size}, (int[]){2, 1}, (int[]){0, rank}, MPI_ORDER_C, MPI_LONG, &columns);
    MPI_Type_create_hvector(2, 1, 16, MPI_LONG, &in_bytes);
    OK(MPI_File_set_view(file, 0, MPI_LONG, committed(columns), "external32", NO_INFO));
    CHECK(extent_in(file, MPI_LONG) == 4 && extent_in(file, columns) == 8 * size && extent_in(file, in_bytes) == 20);
    MPI_Type_free(&columns);
    MPI_Type_free(&in_bytes);
    OK(MPI_File_write_all(file, (long[]){rank, size + rank}, 2, MPI_LONG, IGNORE));
    FAILS(MPI_File_write_all(file, &(long){rank == 1 ? 1l << 40 : 0}, 1, MPI_LONG, IGNORE), CONVERSION);

    MPI_Offset displacement;
    MPI_Datatype etype;
    char representation[MPI_MAX_DATAREP_STRING];
    int bytes;
    OK(MPI_File_get_view(file, &displacement, &etype, &columns, representation));
    MPI_Type_size(columns, &bytes);
    CHECK(etype == MPI_LONG && bytes == 2 * sizeof(long) && !strcmp(representation, "external32"));
    MPI_Type_free(&columns);

    uint32_t stored[6];
    read_plainly(file, 0, stored, sizeof stored);
    for (int index = 0; index < COUNT(stored); index++)
        CHECK(__builtin_bswap32(stored[index]) == index);
    OK(MPI_File_close(&file));
}

/* The representation "decimal" has an int as so many digits. */
static int digits = 7;

static int write_digits(void *buffer, MPI_Datatype type, int count, void *stored, MPI_Offset position, void *state) {
    CHECK(type == MPI_INT && state == &digits);
    for (int index = 0; index < count; index++) {
        int value = ((int *)buffer)[position + index];
        for (int digit = digits - 1; digit >= 0; digit--, value /= 10)
            ((char *)stored)[index * digits + digit] = '0' + value % 10;
        if (value)
            return MPI_ERR_ARG;
    }
    return MPI_SUCCESS;
}

static int read_digits(void *buffer, MPI_Datatype type, int count, void *stored, MPI_Offset position, void *state) {
    for (int index = 0; index < count; index++) {
        int value = 0;
        for (int digit = 0; digit < digits; digit++)
            value = 10 * value + ((char *)stored)[index * digits + digit] - '0';
        ((int *)buffer)[position + index] = value;
    }
    return MPI_SUCCESS;
}

static int extent_of_digits(MPI_Datatype type, MPI_Aint *extent, void *state) {
    *extent = *(int *)state;
    return type == MPI_INT ? MPI_SUCCESS : MPI_ERR_TYPE;
}

static void registered(void) {
    enum { LENGTH = 60000 };
    static int same = sizeof(int);
    OK(MPI_Register_datarep("decimal", read_digits, write_digits, extent_of_digits, &digits));
    OK(MPI_Register_datarep("same", MPI_CONVERSION_FN_NULL, MPI_CONVERSION_FN_NULL, extent_of_digits, &same));
    FAILS(MPI_Register_datarep("decimal", read_digits, write_digits, extent_of_digits, &digits), DUP_DATAREP);
    MPI_File file = scratch_file(WORLD, "decimal");
    MPI_Datatype column;
    MPI_Status status;
    int *values = pattern(LENGTH + 1, rank);
    MPI_Type_create_subarray(1, &size, &(int){1}, &rank, MPI_ORDER_C, MPI_INT, &column);
    FAILS(MPI_File_set_view(file, 0, MPI_DOUBLE, MPI_DOUBLE, "decimal", NO_INFO), CONVERSION);
    OK(MPI_File_set_view(file, 0, MPI_INT, committed(column), "decimal", NO_INFO));
    CHECK(extent_in(file, column) == digits * size);
    OK(MPI_File_write_all(file, values, LENGTH, MPI_INT, IGNORE));
    FAILS(MPI_File_write(file, &(int){100000000}, 1, MPI_INT, IGNORE), CONVERSION);
    OK(MPI_File_read_at_all(file, 0, memset(values, 0, LENGTH * sizeof *values), LENGTH + 1, MPI_INT, &status));
    CHECK(count_of(&status, MPI_INT) == LENGTH && is_pattern(values, LENGTH, rank));

    char text[28];
    read_plainly(file, 0, text, sizeof text);
    CHECK(!memcmp(text, "0000000000100000020000000001", sizeof text));
    OK(MPI_File_set_view(file, 0, MPI_INT, MPI_INT, "same", NO_INFO));
    OK(MPI_File_read(file, values, 7, MPI_INT, IGNORE));
    CHECK(!memcmp(values, text, sizeof text));
    OK(MPI_File_close(&file));
    MPI_Type_free(&column);
    free(values);
}

/* It has 2^40 pieces, which no list could hold. */
static void huge_filetype(void) {
    MPI_File file = scratch_file(WORLD, "huge");
    MPI_Datatype row, plane;
    MPI_Offset offset;
    MPI_Type_vector(1 << 20, 1, size, MPI_INT, &row);
    MPI_Type_create_hvector(1 << 20, 1, 4l * size << 20, row, &plane);
    OK(MPI_File_set_view(file, 4 * rank, MPI_INT, committed(plane), "native", NO_INFO));
    OK(MPI_File_get_byte_offset(file, (1ll << 39) + 5, &offset));
    CHECK(offset == ((1ll << 39) + 5) * 4 * size + 4 * rank);
    OK(MPI_File_write_all(file, (int[]){rank, size + rank}, 2, MPI_INT, IGNORE));
    OK(MPI_File_seek(file, 0, MPI_SEEK_END) ?: MPI_File_get_position(file, &offset));
    CHECK(offset == 2);
    MPI_Status status;
    int values[6];
    OK(MPI_File_read_at_all(file, 1ll << 39, values, 2, MPI_INT, &status));
    CHECK(count_of(&status, MPI_INT) == 0);
    read_plainly(file, 0, values, sizeof values);
    CHECK(is_pattern(values, 6, 0));
    OK(MPI_File_close(&file));
    MPI_Type_free(&row);
    MPI_Type_free(&plane);
}

/* A rank may have nothing. A filetype for reading may overlap itself, and one that goes backwards is taken too. */
static void odd_filetypes(void) {
    enum { FAR = 300000 };
    MPI_File file = scratch_file(WORLD, "odd");
    MPI_Datatype type;
    MPI_Status status;
    int *values = pattern(FAR + 10, 0), found[6];
    MPI_Type_contiguous(rank == 1, MPI_INT, &type);
    OK(MPI_File_set_view(file, 0, MPI_INT, committed(type), "native", NO_INFO));
    OK(MPI_File_write_all(file, values, rank == 1 ? FAR + 10 : 0, MPI_INT, IGNORE));
    OK(MPI_File_read_at_all(file, 0, found, 1, MPI_INT, &status));
    CHECK(count_of(&status, MPI_INT) == (rank == 1));
    CHECK(rank == 1 || class_of(MPI_File_write(file, values, 1, MPI_INT, IGNORE)) == MPI_ERR_TYPE);
    MPI_Type_free(&type);

    int starts[][3] = {{1, 2, 2}, {6, FAR, 0}, {4, 0, 8}};
    MPI_Type_create_indexed_block(3, 2, starts[rank], MPI_INT, &type);
    OK(MPI_File_set_view(file, 0, MPI_INT, committed(type), "native", NO_INFO));
    for (int is_collective = 0; is_collective < 2; is_collective++) {
        OK((is_collective ? MPI_File_read_at_all : MPI_File_read_at)(file, 0, memset(found, 0, sizeof found), 6,
                                                                     MPI_INT, IGNORE));
        for (int index = 0; index < 6; index++)
            CHECK(found[index] == starts[rank][index / 2] + index % 2);
    }
    OK(MPI_File_close(&file));
    MPI_Type_free(&type);
    free(values);
}

static void absolute_addresses(void) {
    MPI_File file = scratch_file(WORLD, "bottom");
    static int first;
    int second = 0, found[2];
    MPI_Aint addresses[2];
    MPI_Datatype type;
    MPI_Get_address(&second, &addresses[0]);
    MPI_Get_address(&first, &addresses[1]);
    MPI_Type_create_hindexed_block(2, 1, addresses, MPI_INT, &type);
    first = rank, second = -rank;
    OK(MPI_File_write_ordered(file, MPI_BOTTOM, 1, committed(type), IGNORE));
    OK(MPI_File_read_at(file, 8 * next, MPI_BOTTOM, 1, type, IGNORE));
    read_plainly(file, 8 * next, found, sizeof found);
    CHECK(found[0] == -next && found[1] == next);
    CHECK(*(volatile int *)&first == next && *(volatile int *)&second == -next);
    OK(MPI_File_close(&file));
    MPI_Type_free(&type);
}

RUN(1, external_records, scaled_views, registered, huge_filetype, odd_filetypes, absolute_addresses)
