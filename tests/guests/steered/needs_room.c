// ranks: 2
/* The rank that the second argument names waits until the disk is full. It then makes the call that
 * the first names, once, and checks what has come of it. */
#include <fcntl.h>
#include <mpi.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "../check.h"

enum { WORDS = 400000 };
static uint32_t words[WORDS], found[WORDS + 1];
static const char head[] = "head";

/* The test writes into the first page of the file once it has filled the disk. */
static void await_full_disk(int file) {
    puts("prepared");
    for (char first = *head; first == *head; usleep(1000))
        CHECK(pread(file, &first, 1, 0) == 1);
}

static void check_content(int file) {
    CHECK(pread(file, found, sizeof found, sizeof head) == sizeof words);
    CHECK(memcmp(words, found, sizeof words) == 0);
}

static void make(const char *call) {
    for (uint32_t index = 0; index < WORDS; index++)
        words[index] = index + 1;
    int file = open("data", O_RDWR | O_CREAT | (strcmp(call, "append") ? 0 : O_APPEND), 0644);
    CHECK(write(file, head, sizeof head) == sizeof head);
    if (!strcmp(call, "remove")) {
        int old = creat("old", 0644);
        CHECK(write(old, words, sizeof words) == sizeof words && write(old, words, 9999) == 9999 && close(old) == 0);
    }
    await_full_disk(file);

    struct stat made;
    if (!strcmp(call, "write") || !strcmp(call, "append")) {
        CHECK(write(file, words, sizeof words) == sizeof words);
        CHECK(lseek(file, 0, SEEK_CUR) == sizeof head + sizeof words);
        check_content(file);
    } else if (!strcmp(call, "pwrite")) {
        CHECK(pwrite(file, words, sizeof words, sizeof head) == sizeof words);
        check_content(file);
    } else if (!strcmp(call, "leave")) {
        /* On another host than the home, these two return before the disk is found full. */
        CHECK(write(file, words, sizeof words) == sizeof words);
    } else if (!strcmp(call, "remove")) {
        CHECK(write(file, words, sizeof words) == sizeof words && unlink("old") == 0);
        check_content(file);
    } else if (!strcmp(call, "allocate")) {
        CHECK(posix_fallocate(file, 0, sizeof words) == 0);
        CHECK(fstat(file, &made) == 0 && made.st_size == sizeof words);
    } else {
        CHECK(!strcmp(call, "create")  ? open("new", O_WRONLY | O_CREAT | O_EXCL | O_TRUNC, 0644) >= 0
              : !strcmp(call, "mkdir") ? mkdir("new", 0755) == 0
              : !strcmp(call, "link")  ? link("data", "new") == 0
                                       : symlink("data", "new") == 0);
        CHECK(stat("new", &made) == 0);
    }
}

int main(int argc, char **argv) {
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank == atoi(argv[2]))
        make(argv[1]);
    return MPI_Finalize();
}
