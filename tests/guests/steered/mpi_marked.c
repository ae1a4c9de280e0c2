// ranks: 2
/* Puts known words into messages and files that pass between its two ranks: first many small ones,
 * one at a time, and then some of every size. */
#include "../mpi_check.h"
#include <fcntl.h>
#include <unistd.h>

enum { MOST = 5 << 20 };
static char expected[MOST], arrived[MOST];

static char *repeat(const char *words, int bytes) {
    int length = strlen(words);
    for (int index = 0; index < bytes; index++)
        expected[index] = words[index % length];
    memset(arrived, 0, bytes);
    return expected;
}

static void pass_message(int from, const char *words, int bytes) {
    repeat(words, bytes);
    if (rank == from) {
        MPI_Send(expected, bytes, MPI_BYTE, next, 0, WORLD);
    } else {
        MPI_Recv(arrived, bytes, MPI_BYTE, from, 0, WORLD, MPI_STATUS_IGNORE);
        CHECK(!memcmp(arrived, expected, bytes));
    }
}

static void pass_file(int from, int file, const char *words, int bytes) {
    repeat(words, bytes);
    if (rank == from)
        CHECK(pwrite(file, expected, bytes, 0) == bytes);
    MPI_Barrier(WORLD);
    if (rank != from)
        CHECK(pread(file, arrived, bytes, 0) == bytes && !memcmp(arrived, expected, bytes));
    MPI_Barrier(WORLD);
}

static void pass_all(int file, int bytes) {
    pass_message(0, "sent by the home.", bytes);
    pass_message(1, "sent to the home.", bytes);
    pass_file(0, file, "read from the home.", bytes);
    pass_file(1, file, "written to the home.", bytes);
}

int main(void) {
    MPI_Init(NULL, NULL);
    locate();
    int file = open("private-name", O_RDWR | O_CREAT, 0666);
    CHECK(file >= 0);
    for (int round = 0; round < 30; round++)
        pass_all(file, 40);
    /* Around the sizes of a TLS record, an eager message and a packet. */
    const int sizes[] = {0, 1, 16383, 16384, 16385, 65536, 65537, 130000, 130001, MOST};
    for (int index = 0; index < COUNT(sizes); index++)
        pass_all(file, sizes[index]);
    return MPI_Finalize();
}
