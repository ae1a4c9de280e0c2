/* What the MPI guests share. */
#include "check.h"
#include <mpi.h>
#include <string.h>

#define WORLD MPI_COMM_WORLD
#define COUNT(array) ((int)(sizeof(array) / sizeof *(array)))
#define FAILS(call, class) CHECK(class_of(call) == MPI_ERR_##class)

/* In ints: sent whole; just too large for that; and more than a receiver asks for at once. */
enum { SMALL = 3, LARGE = 20000, HUGE = 700000 };

static int rank, size, next, previous;

static inline void locate(void) {
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &size);
    next = (rank + 1) % size;
    previous = (rank + size - 1) % size;
}

/* Runs each test `rounds` times, with some uneven work between, so that pauses land anywhere. */
#define RUN(rounds, ...)                                      \
    int main(void) {                                          \
        void (*const tests[])(void) = {__VA_ARGS__};          \
        MPI_Init(NULL, NULL);                                 \
        locate();                                             \
        for (int round = 0; round < rounds; round++) {        \
            for (int test = 0; test < COUNT(tests); test++) { \
                work((rank + round + test) % 3 * 20000);      \
                tests[test]();                                \
                MPI_Barrier(WORLD);                           \
            }                                                 \
        }                                                     \
        return MPI_Finalize();                                \
    }

static inline int class_of(int code) {
    int class;
    MPI_Error_class(code, &class);
    return class;
}

static inline int *pattern(int count, int seed) {
    int *values = malloc((count + 1) * sizeof *values);
    for (int index = 0; index < count; index++)
        values[index] = seed * 1000 + index;
    return values;
}

static inline int is_pattern(const int *values, int count, int seed) {
    for (int index = 0; index < count; index++)
        if (values[index] != seed * 1000 + index)
            return 0;
    return 1;
}

static inline int is_status(const MPI_Status *status, int source, int tag, int ints) {
    int count;
    MPI_Get_count(status, MPI_INT, &count);
    return status->MPI_SOURCE == source && status->MPI_TAG == tag && count == ints;
}

static inline int was_cancelled(const MPI_Status *status) {
    int flag;
    MPI_Test_cancelled(status, &flag);
    return flag;
}
