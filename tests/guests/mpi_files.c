// ranks: 4
/* Every rank sees the same files, wherever it runs, and whatever is open when it moves. */
#include "check.h"
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <mpi.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { ROUNDS = 6, SHARE = 300000 };

static int rank, size;

static void meet(void) {
    work(100000);
    MPI_Barrier(MPI_COMM_WORLD);
}

static void print_line(const char *path, const char *mode, int round) {
    FILE *file = fopen(path, mode);
    CHECK(file && fprintf(file, "round %d of rank %d\n", round, rank) > 0 && fclose(file) == 0);
}

static void print_folder(const char *folder) {
    DIR *entries = opendir(folder);
    CHECK(entries);
    for (struct dirent *entry; (entry = readdir(entries));) {
        if (entry->d_type != DT_REG)
            continue;
        FILE *file = fdopen(openat(dirfd(entries), entry->d_name, O_RDONLY), "r");
        int lines = 0, round, writer;
        CHECK(file);
        while (fscanf(file, "round %d of rank %d\n", &round, &writer) == 2) {
            if (strcmp(entry->d_name, "in-turn") == 0)
                CHECK(round * size + writer == lines);
            lines++;
        }
        CHECK(lines == (entry->d_name[0] == 'r' ? ROUNDS : ROUNDS * size));
        printf("%s has %d lines\n", entry->d_name, lines);
        fclose(file);
    }
    closedir(entries);
}

static void fill_one_folder(void) {
    if (rank == size - 1)
        CHECK(mkdir("results", 0777) == 0);
    meet();
    char own[32];
    sprintf(own, "results/rank-%d", rank);
    for (int round = 0; round < ROUNDS; round++) {
        print_line(own, "a", round);
        print_line("results/at-once", "a", round);
        for (int turn = 0; turn < size; turn++) {
            if (turn == rank)
                print_line("results/in-turn", "a", round);
            meet();
        }
    }
    if (rank == 0)
        print_folder("results");
}

/* All keep it open for reading, and so may cache it, while each in turn rewrites it. */
static void follow_a_changing_file(void) {
    if (rank == 0)
        print_line("state", "w", 0);
    meet();
    int file = open("state", O_RDONLY);
    for (int round = 1; round <= ROUNDS; round++) {
        char text[32] = "";
        int found;
        CHECK(pread(file, text, sizeof text - 1, 0) > 0);
        CHECK(sscanf(text, "round %d", &found) == 1 && found == round - 1);
        meet();
        if (rank == round % size)
            print_line("state", round % 2 ? "w" : "r+", round);
        meet();
    }
    CHECK(close(file) == 0);
}

static void share_a_file_without_a_name(void) {
    static char bytes[SHARE];
    int file = open("scratch", O_RDWR | O_CREAT, 0666), next = (rank + 1) % size;
    meet();
    if (rank == 1)
        CHECK(rename("scratch", "renamed") == 0);
    meet();
    if (rank == 2)
        CHECK(unlink("renamed") == 0);
    for (int round = 0; round < ROUNDS; round++) {
        memset(bytes, 1 + round * size + rank, SHARE);
        CHECK(pwrite(file, bytes, SHARE, rank * SHARE) == SHARE);
        meet();
        CHECK(pread(file, bytes, SHARE, next * SHARE) == SHARE);
        CHECK(bytes[0] == 1 + round * size + next && memcmp(bytes, bytes + 1, SHARE - 1) == 0);
        meet();
    }
    struct stat status;
    CHECK(stat("renamed", &status) == -1 && errno == ENOENT);
    CHECK(fstat(file, &status) == 0 && status.st_nlink == 0 && status.st_size == size * SHARE);
    unsigned long long inode = status.st_ino;
    MPI_Bcast(&inode, 1, MPI_UNSIGNED_LONG_LONG, 0, MPI_COMM_WORLD);
    CHECK(inode == status.st_ino);
}

/* Rank 0's host goes on serving the files, and saving the open ones, after rank 0 has exited. */
static void outlive_rank_0(void) {
    FILE *file = tmpfile();
    CHECK(file && setvbuf(file, NULL, _IONBF, 0) == 0);
    for (int round = 0; round < ROUNDS; round++) {
        fputc('a' + round, file);
        work(500000);
    }
    char text[ROUNDS + 1];
    rewind(file);
    CHECK(fgets(text, sizeof text, file));
    puts(text);
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    CHECK(open("../outside", O_WRONLY | O_CREAT, 0666) == -1 && errno == EPERM);
    fill_one_folder();
    follow_a_changing_file();
    share_a_file_without_a_name();
    MPI_Finalize();
    if (rank != 0)
        outlive_rank_0();
}
