// ranks: 3
/* Fortran's datatypes and kinds, as C sees them, and the bounds that MPI_LB and MPI_UB set. */
#include "mpi_check.h"
#include <complex.h>

static int size_of(MPI_Datatype type) {
    int bytes;
    MPI_Type_size(type, &bytes);
    return bytes;
}

#define REDUCES(Type, datatype, op, own, expected)               \
    do {                                                         \
        Type value = own, result;                                \
        MPI_Allreduce(&value, &result, 1, datatype, op, WORLD);  \
        CHECK(size_of(datatype) == sizeof value);                \
        CHECK(result == (expected));                             \
    } while (0)

static void reductions(void) {
    REDUCES(int, MPI_INTEGER, MPI_SUM, rank - 5, -12);
    REDUCES(int8_t, MPI_INTEGER1, MPI_MIN, rank - 1, -1);
    REDUCES(int16_t, MPI_INTEGER2, MPI_BXOR, 256 << rank, 7 * 256);
    REDUCES(int32_t, MPI_INTEGER4, MPI_MAX, -rank, 0);
    REDUCES(int64_t, MPI_INTEGER8, MPI_PROD, 1 << 20, 1ll << 60);
    REDUCES(__int128, MPI_INTEGER16, MPI_PROD, -(1ll << 40), -((__int128)1 << 120));
    REDUCES(float, MPI_REAL, MPI_SUM, rank + 0.5f, 4.5f);
    REDUCES(float, MPI_REAL4, MPI_MAX, rank + 0.5f, 2.5f);
    REDUCES(double, MPI_DOUBLE_PRECISION, MPI_PROD, rank + 0.5, 1.875);
    REDUCES(double, MPI_REAL8, MPI_MIN, rank + 0.5, 0.5);
    REDUCES(long double, MPI_REAL16, MPI_SUM, 1 + 0x1p-60L, 3 + 0x3p-60L);
    REDUCES(float complex, MPI_COMPLEX, MPI_PROD, 1 + I, -2 + 2 * I);
    REDUCES(float complex, MPI_COMPLEX8, MPI_SUM, 1 + I, 3 + 3 * I);
    REDUCES(double complex, MPI_DOUBLE_COMPLEX, MPI_PROD, 1 + I, -2 + 2 * I);
    REDUCES(double complex, MPI_COMPLEX16, MPI_SUM, rank * I, 3 * I);
    REDUCES(long double complex, MPI_COMPLEX32, MPI_SUM, rank * I, 3 * I);
    REDUCES(int, MPI_LOGICAL, MPI_LAND, rank != 1, 0);
    REDUCES(int, MPI_LOGICAL, MPI_LOR, rank == 1, 1);
    REDUCES(int8_t, MPI_LOGICAL1, MPI_LXOR, 1, 1);
    REDUCES(int16_t, MPI_LOGICAL2, MPI_LXOR, rank != 1, 0);
    REDUCES(int64_t, MPI_LOGICAL8, MPI_LAND, 1, 1);
    CHECK(size_of(MPI_CHARACTER) == 1 && size_of(MPI_LOGICAL4) == 4);
}

/* Of equal values the lower index wins, which an index that is read as an int would get wrong. */
#define LOCATES(Type, datatype)                                                         \
    do {                                                                                \
        Type pairs[2][2] = {{rank % 2 ? 1 : 4, -1 - rank}, {rank, 10 * rank}};          \
        MPI_Allreduce(MPI_IN_PLACE, pairs[0], 1, datatype, MPI_MAXLOC, WORLD);          \
        MPI_Allreduce(MPI_IN_PLACE, pairs[1], 1, datatype, MPI_MINLOC, WORLD);          \
        CHECK(pairs[0][0] == 4 && pairs[0][1] == -3 && !pairs[1][0] && !pairs[1][1]);   \
    } while (0)

static void locations(void) {
    LOCATES(int, MPI_2INTEGER);
    LOCATES(float, MPI_2REAL);
    LOCATES(double, MPI_2DOUBLE_PRECISION);
}

static void kinds(void) {
    MPI_Datatype type, again;
    int integers, addresses, types, combiner, arguments[2];
    MPI_Type_match_size(MPI_TYPECLASS_COMPLEX, 16, &type);
    CHECK(size_of(type) == 16);
    MPI_Type_create_f90_integer(10, &type);
    REDUCES(int64_t, type, MPI_SUM, 1ll << 40, 3ll << 40);
    MPI_Type_create_f90_complex(MPI_UNDEFINED, 37, &type);
    REDUCES(float complex, type, MPI_SUM, I, 3 * I);
    MPI_Type_create_f90_real(7, MPI_UNDEFINED, &type);
    MPI_Type_create_f90_real(7, MPI_UNDEFINED, &again);
    REDUCES(double, type, MPI_MAX, rank, 2);
    MPI_Type_get_envelope(type, &integers, &addresses, &types, &combiner);
    CHECK(again == type && combiner == MPI_COMBINER_F90_REAL && integers == 2 && !addresses && !types);
    MPI_Type_get_contents(type, 2, 0, 0, arguments, NULL, NULL);
    CHECK(arguments[0] == 7 && arguments[1] == MPI_UNDEFINED);

    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    FAILS(MPI_Type_free(&type), TYPE);
    FAILS(MPI_Type_create_f90_real(34, 0, &type), ARG);
    FAILS(MPI_Type_create_f90_real(MPI_UNDEFINED, MPI_UNDEFINED, &type), ARG);
    FAILS(MPI_Allreduce(MPI_IN_PLACE, arguments, 1, MPI_LOGICAL, MPI_SUM, WORLD), OP);
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_ARE_FATAL);
}

static MPI_Datatype joined(MPI_Datatype first, MPI_Aint first_at, MPI_Datatype second, MPI_Aint second_at) {
    MPI_Datatype type;
    MPI_Type_struct(2, (int[]){1, 1}, (MPI_Aint[]){first_at, second_at}, (MPI_Datatype[]){first, second}, &type);
    return type;
}

static int spans(MPI_Datatype type, MPI_Aint lb, MPI_Aint ub) {
    MPI_Aint lower, upper;
    MPI_Type_lb(type, &lower);
    MPI_Type_ub(type, &upper);
    return lower == lb && upper == ub;
}

static void markers(void) {
    MPI_Datatype capped = joined(MPI_INT, 0, MPI_UB, 9), lowered = joined(MPI_LB, -3, MPI_INT, 0);
    MPI_Datatype both = joined(MPI_LB, -3, capped, 0), twice;
    CHECK(spans(capped, 0, 9) && spans(lowered, -3, 5) && spans(both, -3, 9) && size_of(both) == 4);
    MPI_Type_contiguous(2, both, &twice);
    CHECK(spans(twice, -3, 21));

    /* A bound that has been set stays, whatever lies beyond it. The other one moves. */
    MPI_Datatype types[] = {joined(capped, 0, MPI_DOUBLE, 32), joined(capped, 8, MPI_CHAR, -4),
                            joined(lowered, 0, MPI_CHAR, -8), joined(lowered, 0, MPI_CHAR, 16),
                            joined(MPI_INT, 0, MPI_UB, 12), capped, lowered, both, twice};
    work(200000);
    CHECK(spans(types[0], 0, 9) && spans(types[1], -4, 17) && spans(types[2], -3, 5) && spans(types[3], -3, 17));

    int column[3], count, *matrix = pattern(9, rank);
    MPI_Status status;
    MPI_Type_commit(&types[4]);
    MPI_Sendrecv(matrix + 1, 3, types[4], next, 0, column, 3, MPI_INT, previous, 0, WORLD, &status);
    MPI_Get_elements(&status, types[4], &count);
    CHECK(count == 3 && column[0] == previous * 1000 + 1 && column[2] == previous * 1000 + 7);
    free(matrix);
    for (int index = 0; index < COUNT(types); index++)
        MPI_Type_free(&types[index]);
}

RUN(10, reductions, locations, kinds, markers)
