// checkpoints: 15
// says: symlink failed: a Rove job's files move
/* `/tmp` moves with the job, and is apart from the job's own `tmp`. Nothing leads out of the work directory. */
#include "files_check.h"
#include <dirent.h>
#include <sys/eventfd.h>

static int entries_in(const char *path) {
    struct dirent **entries;
    return scandir(path, &entries, NULL, NULL);
}

static void temporary(void) {
    char named[] = "/tmp/scratch-XXXXXX", path[100];
    int file = mkstemp(named);
    FILE *nameless = tmpfile();
    STEP(write(file, "scratch", 7) == 7 && fputs("nameless", nameless) >= 0 && fflush(nameless) == 0);
    STEP(status_of(named).st_mode == (S_IFREG | 0600) && status_of("/tmp").st_mode == (S_IFDIR | 01777));
    FAILS(access("tmp", F_OK), ENOENT);
    STEP(entries_in(".") == 2 && entries_in("/tmp") == 3);

    /* However a program makes the path of its own folder absolute, that leads there. */
    sprintf(path, "%s/tmp", getcwd(NULL, 0));
    STEP(mkdir(path, 0777) == 0);
    create("tmp/same", "own");
    create("/tmp/same", "temporary");
    STEP(holds("./tmp/same", "own") && holds(realpath("tmp/same", NULL), "own"));
    STEP(holds(realpath("/tmp/same", NULL), "temporary") && chdir("tmp") == 0);
    sprintf(path, "%s/same", getcwd(NULL, 0));
    STEP(holds(path, "own") && chdir("/tmp") == 0 && strcmp(getcwd(NULL, 0), "/tmp") == 0 && holds("same", "temporary"));
    STEP(rename(named, "/result") == 0 && chdir("/") == 0 && holds("result", "scratch"));
    STEP(lseek(fileno(nameless), 0, SEEK_SET) == 0 && reads(fileno(nameless), "nameless"));
}

static void confinement(void) {
    int top = open("/", O_RDONLY), inner = open("tmp", O_RDONLY);
    STEP(symlink("../..", "tmp/out") == 0 && status_of("..").st_ino == status_of("/").st_ino);
    FAILS(open("/etc/passwd", O_RDONLY), ENOENT);
    FAILS(open("/proc/self/maps", O_RDONLY), ENOENT);
    FAILS(open("..", O_RDONLY), EPERM);
    FAILS(open("/../result", O_RDONLY), EPERM);
    FAILS(open("/tmp/../../result", O_RDONLY), EPERM);
    FAILS(open("tmp/out", O_RDONLY), EPERM);
    FAILS(mkdir("tmp/out/new", 0777), EPERM);
    FAILS(openat(top, "../", O_RDONLY), EPERM);
    FAILS(openat(inner, "../..", O_RDONLY), EPERM);
    FAILS(chdir("tmp/out"), EPERM);
    FAILS(utimensat(top, "..", NULL, 0), EPERM);
    FAILS(utimensat(top, "..", NULL, AT_SYMLINK_NOFOLLOW), EPERM);
    FAILS(symlink("/etc", "absolute"), EPERM);
    FAILS(mkfifo("fifo", 0666), EPERM);
    FAILS(eventfd(0, 0), ENOSYS);
}

int main(void) {
    temporary();
    confinement();
}
