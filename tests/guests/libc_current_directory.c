// checkpoints: 5
/* Threads that use relative paths at once, while another keeps entering the same folder. */
#include <errno.h>
#include <fcntl.h>
#include <omp.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "check.h"

static int is_in(const char *folder) {
    char path[64];
    return getcwd(path, sizeof path) && strcmp(path, folder) == 0;
}

/* The long way round keeps a thread inside the C library, where the others then meet it. */
static void read_own_file(int number) {
    char path[2000] = "";
    for (int step = 0; step < 900 - 100 * number; step++)
        memcpy(path + 2 * step, "./", 3);
    sprintf(strchr(path, 0), "of-thread-%d", number);
    int file = open(path, O_WRONLY | O_CREAT | O_EXCL, 0644);
    CHECK(write(file, &number, sizeof number) == sizeof number && close(file) == 0);
    for (int round = 0; round < 1500; round++) {
        int owner = -1;
        file = open(path, O_RDONLY);
        CHECK(read(file, &owner, sizeof owner) == sizeof owner && owner == number && close(file) == 0);
        CHECK(number > 0 || (chdir("../inner") == 0 && is_in("/.work/outer/inner")));
    }
}

int main(void) {
    CHECK(is_in("/.work") && mkdir("outer", 0755) == 0 && mkdir("outer/inner", 0755) == 0);
    CHECK(symlink("outer/inner", "shortcut") == 0 && chdir("shortcut") == 0 && is_in("/.work/outer/inner"));
#pragma omp parallel
    read_own_file(omp_get_thread_num());

    char small[4], *copy = getcwd(NULL, 0);
    CHECK(strcmp(copy, "/.work/outer/inner") == 0 && !getcwd(small, sizeof small) && errno == ERANGE);
    CHECK(chdir("of-thread-0") == -1 && errno == ENOTDIR);
    CHECK(chdir("absent") == -1 && errno == ENOENT && chdir("") == -1 && errno == ENOENT);
    CHECK(rename("of-thread-0", "/moved") == 0 && open("/dev/null", O_WRONLY) >= 0);
    CHECK(chdir("../..") == 0 && is_in("/.work") && access("moved", F_OK) == 0);
    CHECK(chdir("..") == -1 && errno == EPERM && is_in("/.work"));
}
