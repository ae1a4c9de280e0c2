/* Paths, the current folder, listings and times, with Linux's error numbers. */
#include "files_check.h"
#include <dirent.h>
#include <limits.h>
#include <sys/statvfs.h>
#include <sys/vfs.h>

static int is_in(const char *ending) {
    char path[PATH_MAX];
    return getcwd(path, sizeof path) && strlen(path) >= strlen(ending) &&
           strcmp(path + strlen(path) - strlen(ending), ending) == 0;
}

static void errors(void) {
    char long_name[300] = {0}, target[8];
    memset(long_name, 'n', sizeof long_name - 1);
    create("file", "text");
    STEP(mkdir("full", 0777) == 0 && mkdir("full/inner/", 0777) == 0 && mkdir("empty", 0777) == 0);
    STEP(symlink("loop", "loop") == 0 && symlink("made", "dangling") == 0 && symlink("full", "shortcut") == 0);
    FAILS(open("", O_RDONLY), ENOENT);
    FAILS(open("absent/../file", O_RDONLY), ENOENT);
    FAILS(open("file/x", O_RDONLY), ENOTDIR);
    FAILS(open("file/", O_RDONLY), ENOTDIR);
    FAILS(open("file/.", O_RDONLY), ENOTDIR);
    FAILS(open("new/", O_WRONLY | O_CREAT, 0666), EISDIR);
    FAILS(open("file", O_RDONLY | O_DIRECTORY), ENOTDIR);
    FAILS(open("full", O_WRONLY), EISDIR);
    FAILS(open(".", O_RDWR | O_DIRECTORY), EISDIR);
    FAILS(open("loop", O_RDONLY), ELOOP);
    FAILS(open("shortcut", O_RDONLY | O_NOFOLLOW), ELOOP);
    FAILS(open("dangling", O_WRONLY | O_CREAT | O_EXCL, 0666), EEXIST);
    FAILS(open(long_name, O_WRONLY | O_CREAT, 0666), ENAMETOOLONG);
    FAILS(openat(77, "file", O_RDONLY), EBADF);
    FAILS(mkdir("full", 0777), EEXIST);
    FAILS(mkdir(".", 0777), EEXIST);
    FAILS(rmdir("full"), ENOTEMPTY);
    FAILS(rmdir("file"), ENOTDIR);
    FAILS(rmdir("shortcut"), ENOTDIR);
    FAILS(rmdir("empty/."), EINVAL);
    FAILS(unlink("empty"), EISDIR);
    FAILS(unlink("file/"), ENOTDIR);
    FAILS(rename("file", "empty"), EISDIR);
    FAILS(rename("empty", "file"), ENOTDIR);
    FAILS(rename("empty", "full"), ENOTEMPTY);
    FAILS(rename("full", "full/inner/deeper"), EINVAL);
    FAILS(link("empty", "other"), EPERM);
    FAILS(link("file", "loop"), EEXIST);
    FAILS(readlink("file", target, sizeof target), EINVAL);
    FAILS(truncate("empty", 0), EISDIR);
    FAILS(truncate("file", -1), EINVAL);
    FAILS(mknod("file", S_IFREG | 0600, 0), EEXIST);

    create("dangling", "through");
    STEP(holds("made", "through") && holds("shortcut/inner/../../file", "text"));
    STEP(S_ISLNK(status_of("shortcut").st_mode) && S_ISDIR(status_of("shortcut/").st_mode));
    STEP(S_ISDIR(status_of("..").st_mode) && truncate("file", 2) == 0 && holds("file", "te"));
    STEP(linkat(AT_FDCWD, "dangling", AT_FDCWD, "second", AT_SYMLINK_FOLLOW) == 0 && status_of("made").st_nlink == 2);
    STEP(mknod("node", S_IFREG | 0600, 0) == 0 && status_of("node").st_mode == (S_IFREG | 0600));
}

/* The current folder is a folder and not a path, so it follows a rename. */
static void current_folder(void) {
    int top = open(".", O_RDONLY | O_DIRECTORY);
    STEP(mkdir("a", 0777) == 0 && mkdir("a/b", 0777) == 0 && chdir("a/b") == 0 && is_in("/a/b"));
    create("../beside", "up");
    STEP(renameat(top, "a", top, "renamed") == 0 && is_in("/renamed/b") && holds("../beside", "up"));
    int here = open(".", O_RDONLY);
    char *absolute = realpath("../beside", NULL);
    STEP(fchdir(top) == 0 && holds(absolute, "up") && reads(openat(here, "../beside", O_RDONLY), "up"));
    STEP(fchdir(here) == 0 && unlinkat(top, "renamed/b", AT_REMOVEDIR) == 0);
    STEP(!getcwd(NULL, 0) && errno == ENOENT);
    FAILS(open("new", O_WRONLY | O_CREAT, 0666), ENOENT);
    FAILS(fchdir(1), ENOTDIR);
    STEP(fchdir(top) == 0 && holds("renamed/beside", "up"));
}

/* There are more entries than the C library reads at once. */
static void listing(void) {
    enum { FILES = 150 };
    char name[64], marked[64] = "";
    STEP(mkdir("many", 0777) == 0);
    for (int index = 0; index < FILES; index++) {
        sprintf(name, "many/a-rather-long-name-%d", index);
        CHECK(mknod(name, 0666, 0) == 0);
    }
    DIR *folder = opendir("many");
    long mark = 0, files = 0, folders = 0;
    for (struct dirent *entry; (entry = readdir(folder)); work(20000)) {
        struct stat status;
        CHECK(fstatat(dirfd(folder), entry->d_name, &status, 0) == 0);
        CHECK(entry->d_type != DT_REG || entry->d_ino == status.st_ino);
        if (mark && !*marked)
            strcpy(marked, entry->d_name);
        files += entry->d_type == DT_REG, folders += entry->d_type == DT_DIR;
        if (files + folders == 100)
            mark = telldir(folder);
    }
    seekdir(folder, mark);
    STEP(files == FILES && folders == 2 && strcmp(readdir(folder)->d_name, marked) == 0);
    create("many/late", "");
    for (rewinddir(folder); readdir(folder);)
        files--;
    STEP(files == -3 && closedir(folder) == 0);
}

static void times_and_space(void) {
    STEP(utimensat(AT_FDCWD, "made", (struct timespec[]){{1000, 1}, {2000, 2}}, 0) == 0);
    int file = open("made", O_WRONLY);
    STEP(futimens(file, (struct timespec[]){{0, UTIME_OMIT}, {3000, 3}}) == 0);
    FAILS(futimens(file, (struct timespec[]){{0, 1000000000}, {0, 0}}), EINVAL);
    STEP(utimensat(AT_FDCWD, "dangling", (struct timespec[]){{5, 0}, {6, 0}}, AT_SYMLINK_NOFOLLOW) == 0);
    struct stat status = status_of("made");
    STEP(status.st_atime == 1000 && status.st_atim.tv_nsec == 1 && status.st_mtime == 3000 && status.st_mtim.tv_nsec == 3);
    STEP(status_of("dangling").st_mtime == 6 && status.st_blocks * 512 >= status.st_size);

    struct statvfs by_name;
    struct statfs by_descriptor;
    STEP(statvfs(".", &by_name) == 0 && fstatfs(file, &by_descriptor) == 0 && by_name.f_namemax == 255);
    STEP(by_name.f_blocks == by_descriptor.f_blocks && by_name.f_bavail > 0 && by_name.f_frsize > 0);
    FAILS(statvfs("absent", &by_name), ENOENT);
}

int main(void) {
    errors();
    current_folder();
    listing();
    times_and_space();
}
