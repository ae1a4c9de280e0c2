// ranks: 6
#include "mpi_check.h"
#include <complex.h>
#include <float.h>
#include <stdbool.h>

/* Compares a reduction of `value`, an expression of the rank `r`, with a loop over `a` and `b`. */
#define AGREES(Type, datatype, op, value, combined)      \
    do {                                                 \
        int r = rank;                                    \
        Type own[2] = {value, value}, all[2];            \
        MPI_Allreduce(own, all, 2, datatype, op, WORLD); \
        r = 0;                                           \
        Type a = value;                                  \
        for (r = 1; r < size; r++) {                     \
            Type b = value;                              \
            a = combined;                                \
        }                                                \
        CHECK(all[0] == a && all[1] == a);               \
    } while (0)

#define REAL(Type, datatype)                                   \
    AGREES(Type, datatype, MPI_SUM, r * 3 - 4, a + b);         \
    AGREES(Type, datatype, MPI_PROD, r % 2 ? 2 : -1, a * b);   \
    AGREES(Type, datatype, MPI_MAX, r * 3 - 4, a > b ? a : b); \
    AGREES(Type, datatype, MPI_MIN, r * 3 - 4, a < b ? a : b)
#define LOGICAL(Type, datatype)                               \
    AGREES(Type, datatype, MPI_LAND, r + 1, a && b);          \
    AGREES(Type, datatype, MPI_LOR, r == 3 ? 64 : 0, a || b); \
    AGREES(Type, datatype, MPI_LXOR, r, !a != !b)
#define BITWISE(Type, datatype)                         \
    AGREES(Type, datatype, MPI_BAND, ~(1 << r), a & b); \
    AGREES(Type, datatype, MPI_BOR, 1 << r, a | b);     \
    AGREES(Type, datatype, MPI_BXOR, r * 5 - 7, a ^ b)
#define INTEGER(Type, datatype) REAL(Type, datatype); LOGICAL(Type, datatype); BITWISE(Type, datatype)
#define COMPLEX(Type, datatype)                        \
    AGREES(Type, datatype, MPI_SUM, r + 2 * I, a + b); \
    AGREES(Type, datatype, MPI_PROD, r - 2 + I, a * b)

static void integers(void) {
    INTEGER(signed char, MPI_SIGNED_CHAR);
    INTEGER(unsigned char, MPI_UNSIGNED_CHAR);
    INTEGER(short, MPI_SHORT);
    INTEGER(unsigned short, MPI_UNSIGNED_SHORT);
    INTEGER(int, MPI_INT);
    INTEGER(unsigned, MPI_UNSIGNED);
    INTEGER(long, MPI_LONG);
    INTEGER(unsigned long, MPI_UNSIGNED_LONG);
    INTEGER(long long, MPI_LONG_LONG);
    INTEGER(unsigned long long, MPI_UNSIGNED_LONG_LONG);
    REAL(int8_t, MPI_INT8_T);
    REAL(int16_t, MPI_INT16_T);
    REAL(int32_t, MPI_INT32_T);
    REAL(int64_t, MPI_INT64_T);
    REAL(uint8_t, MPI_UINT8_T);
    REAL(uint16_t, MPI_UINT16_T);
    REAL(uint32_t, MPI_UINT32_T);
    REAL(uint64_t, MPI_UINT64_T);
    REAL(MPI_Aint, MPI_AINT);
    REAL(MPI_Offset, MPI_OFFSET);
    REAL(MPI_Count, MPI_COUNT);
    LOGICAL(bool, MPI_C_BOOL);
    BITWISE(unsigned char, MPI_BYTE);
}

static void floats(void) {
    REAL(float, MPI_FLOAT);
    REAL(double, MPI_DOUBLE);
    REAL(long double, MPI_LONG_DOUBLE);
    AGREES(long double, MPI_LONG_DOUBLE, MPI_SUM, r ? LDBL_EPSILON : 1, a + b);
    COMPLEX(float complex, MPI_C_FLOAT_COMPLEX);
    COMPLEX(double complex, MPI_C_DOUBLE_COMPLEX);
    COMPLEX(long double complex, MPI_C_LONG_DOUBLE_COMPLEX);
}

/* Ranks r and r + 3 tie, and the higher has the lower index. */
#define LOCATES(Type, datatype)                                                                      \
    do {                                                                                             \
        struct { Type value; int index; } own[2] = {{rank % 3, -rank}, {-(rank % 3), rank}}, all[2]; \
        MPI_Allreduce(own, all, 2, datatype, MPI_MAXLOC, WORLD);                                     \
        CHECK(all[0].value == 2 && all[0].index == -5 && all[1].value == 0 && all[1].index == 0);    \
        MPI_Allreduce(own, all, 2, datatype, MPI_MINLOC, WORLD);                                     \
        CHECK(all[0].value == 0 && all[0].index == -3 && all[1].value == -2 && all[1].index == 2);   \
    } while (0)

static void locations(void) {
    LOCATES(short, MPI_SHORT_INT);
    LOCATES(int, MPI_2INT);
    LOCATES(long, MPI_LONG_INT);
    LOCATES(float, MPI_FLOAT_INT);
    LOCATES(double, MPI_DOUBLE_INT);
    LOCATES(long double, MPI_LONG_DOUBLE_INT);
}

/* A run of ranks. Only the end of one and the start of the next may be joined. */
struct run {
    int first, unsent, last;
};

static void join(void *in, void *inout, int *count, MPI_Datatype *type) {
    int bytes;
    MPI_Type_size(*type, &bytes);
    CHECK(bytes == 2 * sizeof(int));
    work(5000);
    for (struct run *left = in, *right = inout; right < (struct run *)inout + *count; left++, right++) {
        CHECK(left->last + 1 == right->first);
        right->first = left->first;
    }
}

static void in_rank_order(void) {
    enum { RUNS = 6000 };
    static struct run own[RUNS], all[RUNS];
    MPI_Datatype type;
    MPI_Op op;
    MPI_Request request;
    int commutes, done = 0;
    MPI_Type_vector(2, 1, 2, MPI_INT, &type);
    MPI_Type_commit(&type);
    MPI_Op_create(join, 0, &op);
    MPI_Op_commutative(op, &commutes);
    CHECK(!commutes);
    for (int index = 0; index < RUNS; index++)
        own[index] = (struct run){rank, 1, rank}, all[index].unsent = 2;
#define SPANS(index, end) (all[index].first == 0 && all[index].last == (end) && all[index].unsent == 2)
    MPI_Allreduce(own, all, RUNS, type, op, WORLD);
    CHECK(SPANS(0, size - 1) && SPANS(RUNS - 1, size - 1));
    MPI_Scan(own, all, 2, type, op, WORLD);
    CHECK(SPANS(1, rank));
    MPI_Reduce(own, all, 2, type, op, 3, WORLD);
    CHECK(rank != 3 || SPANS(1, size - 1));
    all[0] = (struct run){rank + 1, 2, 9};
    MPI_Reduce_local(own, all, 1, type, op);
    CHECK(all[0].first == rank && all[0].last == 9);
    MPI_Iexscan(own, all, 2, type, op, WORLD, &request);
    while (!done)
        MPI_Test(&request, &done, MPI_STATUS_IGNORE);
    CHECK(rank == 0 || SPANS(1, rank - 1));
    MPI_Op_free(&op);
    MPI_Type_free(&type);
}

/* The sum depends on the order of its terms. What it prints must not depend on the placement. */
static void the_same_bits(void) {
    enum { TERMS = 5000 };
    static double own[TERMS], all[TERMS], first[TERMS];
    for (int index = 0; index < TERMS; index++)
        own[index] = (rank % 2 ? -1e15 : 1e15) * (index % 7 + 1) / (rank / 2 + 3) + 0.1 * (rank + index);
    for (int terms = 5; terms <= TERMS; terms *= 1000) {
        MPI_Allreduce(own, all, terms, MPI_DOUBLE, MPI_SUM, WORLD);
        memcpy(first, all, sizeof all);
        MPI_Bcast(first, terms, MPI_DOUBLE, 0, WORLD);
        CHECK(!memcmp(first, all, terms * sizeof *all));
        printf("%a %a\n", all[4], all[terms - 1]);
    }
}

RUN(2, integers, floats, locations, in_rank_order, the_same_bits)
