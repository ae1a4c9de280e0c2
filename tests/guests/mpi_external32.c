/* Packing in external32: the bytes that the standard prescribes, and the way back. */
#include "mpi_check.h"
#include <complex.h>
#include <stdbool.h>
#include <stddef.h>

#define EXTERNAL "external32"

#define PACKS(Type, datatype, bytes, ...)                                                  \
    do {                                                                                   \
        static Type value = __VA_ARGS__, back;                                             \
        char packed[sizeof bytes - 1];                                                     \
        MPI_Aint expected, position = 0, again = 0;                                        \
        MPI_Pack_external_size(EXTERNAL, 1, datatype, &expected);                          \
        MPI_Pack_external(EXTERNAL, &value, 1, datatype, packed, sizeof packed, &position); \
        CHECK(expected == sizeof packed && position == expected);                          \
        CHECK(!memcmp(packed, bytes, sizeof packed));                                      \
        memset(&back, 0, sizeof back);                                                     \
        MPI_Unpack_external(EXTERNAL, packed, sizeof packed, &again, &back, 1, datatype);  \
        CHECK(again == position && !memcmp(&value, &back, sizeof back));                   \
    } while (0)

struct located {
    long value;
    int index;
};

static void predefined(void) {
    PACKS(char, MPI_CHAR, "a", 'a');
    PACKS(bool, MPI_C_BOOL, "\1", true);
    PACKS(short, MPI_SHORT, "\xff\xfe", -2);
    PACKS(wchar_t, MPI_WCHAR, "\xff\x21", 0xff21);
    PACKS(int, MPI_INT, "\1\2\3\4", 0x01020304);
    PACKS(int, MPI_LOGICAL, "\0\0\0\1", 1);
    PACKS(long, MPI_LONG, "\xff\xff\xff\xfd", -3);
    PACKS(unsigned long, MPI_UNSIGNED_LONG, "\xff\0\0\1", 0xff000001);
    PACKS(MPI_Aint, MPI_AINT, "\0\0\0\1\0\0\0\2", 0x100000002);
    PACKS(float, MPI_REAL, "\x3f\xc0\0\0", 1.5f);
    PACKS(double, MPI_DOUBLE, "\xc0\4\0\0\0\0\0\0", -2.5);
    PACKS(long double, MPI_LONG_DOUBLE, "\x3f\xff\x80\0\0\0\0\0\0\0\0\0\0\0\0\0", 1.5L);
    PACKS(float complex, MPI_COMPLEX, "\x3f\x80\0\0\x40\0\0\0", CMPLXF(1, 2));
    PACKS(struct located, MPI_LONG_INT, "\0\0\0\5\0\0\0\6", {5, 6});
}

struct record {
    char letter;
    long numbers[2];
    double weight;
};

/* Every other record, in more bytes than one batch holds. */
static void derived(void) {
    enum { RECORDS = 15000, EACH = 17 };
    MPI_Datatype record, pair, sparse;
    MPI_Aint at[] = {offsetof(struct record, weight), offsetof(struct record, letter),
                     offsetof(struct record, numbers)};
    MPI_Type_create_struct(3, (int[]){1, 1, 2}, at, (MPI_Datatype[]){MPI_DOUBLE, MPI_CHAR, MPI_LONG}, &record);
    MPI_Type_vector(2, 1, 2, record, &pair);
    MPI_Type_create_resized(pair, 0, 4 * sizeof(struct record), &sparse);
    MPI_Type_commit(&sparse);
    MPI_Type_free(&record);
    MPI_Type_free(&pair);

    struct record *all = calloc(2 * RECORDS, sizeof *all), *back = calloc(2 * RECORDS, sizeof *all);
    for (int index = 0; index < 2 * RECORDS; index += 2) {
        all[index].letter = 'x';
        all[index].numbers[0] = -index, all[index].numbers[1] = index;
        all[index].weight = 2;
    }
    MPI_Aint bytes = 1 + RECORDS * EACH, position = 1;
    unsigned char *packed = malloc(bytes);
    MPI_Pack_external(EXTERNAL, all, RECORDS / 2, sparse, packed, bytes, &position);
    CHECK(position == bytes);
    CHECK(!memcmp(packed + bytes - EACH, "\x40\0\0\0\0\0\0\0x\xff\xff\x8a\xd2\0\0\x75\x2e", EACH));
    position = 1;
    MPI_Unpack_external(EXTERNAL, packed, bytes, &position, back, RECORDS / 2, sparse);
    CHECK(position == bytes && !memcmp(all, back, 2 * RECORDS * sizeof *all));
    MPI_Type_free(&sparse);
    free(all), free(back), free(packed);
}

static void refusals(void) {
    long large = 1l << 31;
    int truth, length;
    char packed[8], text[MPI_MAX_ERROR_STRING];
    MPI_Aint position = 0;
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    FAILS(MPI_Pack_external(EXTERNAL, &large, 1, MPI_LONG, packed, 8, &position), CONVERSION);
    MPI_Error_string(MPI_ERR_CONVERSION, text, &length);
    CHECK(strstr(text, "MPI_ERR_CONVERSION: a value of MPI_LONG does not fit the 4 bytes"));
    FAILS(MPI_Pack_external("native", &large, 1, MPI_INT64_T, packed, 8, &position), UNSUPPORTED_DATAREP);
    FAILS(MPI_Pack_external(EXTERNAL, &large, 1, MPI_INT64_T, packed, 7, &position), TRUNCATE);
    FAILS(MPI_Pack_external(EXTERNAL, &large, 1, MPI_INT64_T, NULL, 8, &position), BUFFER);
    FAILS(MPI_Unpack_external(EXTERNAL, packed, 8, &position, NULL, 1, MPI_INT), BUFFER);
    FAILS(MPI_Pack_external_size(EXTERNAL, 1, MPI_DATATYPE_NULL, &position), TYPE);
    CHECK(position == 0);
    MPI_Unpack_external(EXTERNAL, "\xff\0\0\0", 4, &position, &truth, 1, MPI_LOGICAL);
    CHECK(truth == 1);
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_ARE_FATAL);
}

RUN(3, predefined, derived, refusals)
