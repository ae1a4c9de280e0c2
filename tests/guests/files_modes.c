/* Modes, the umask and owners. A checkpoint must get at the files that the guest itself may not read. */
#include "files_check.h"
#include <dirent.h>

static int mode_of(const char *path) { return status_of(path).st_mode & 07777; }

static void creation(void) {
    umask(022);
    create("usual", "");
    STEP(mkdir("folder", 0777) == 0 && mode_of("usual") == 0644 && mode_of("folder") == 0755);
    STEP(umask(027) == 022 && close(open("program", O_WRONLY | O_CREAT, 0777)) == 0 && mkdir("group", 0777) == 0);
    STEP(umask(0) == 027 && mode_of("program") == 0750 && mode_of("group") == 0750);
    create("for all", "");
    STEP(close(open("usual", O_WRONLY | O_CREAT, 0600)) == 0 && mode_of("usual") == 0644 && mode_of("for all") == 0666);
    STEP(access("program", R_OK | W_OK | X_OK) == 0 && access("folder", X_OK) == 0);
    FAILS(access("usual", X_OK), EACCES);

    /* A mode belongs to the file, under any name or none, and a new file of that name does not get it. */
    int file = open("read-only", O_WRONLY | O_CREAT, 0400);
    struct stat status;
    STEP(write(file, "x", 1) == 1 && link("read-only", "alias") == 0 && rename("read-only", "moved") == 0);
    STEP(fchmod(file, 04511) == 0 && mode_of("alias") == 04511 && unlink("alias") == 0 && unlink("moved") == 0);
    create("moved", "");
    STEP(fstat(file, &status) == 0 && status.st_mode == (S_IFREG | 04511) && mode_of("moved") == 0666);
    STEP(symlink("usual", "link") == 0 && chmod("link", 0640) == 0 && mode_of("link") == 0777 && mode_of("usual") == 0640);
}

static void protection(void) {
    create("folder/secret", "kept");
    STEP(chmod("folder/secret", 0444) == 0);
    FAILS(open("folder/secret", O_WRONLY), EACCES);
    FAILS(truncate("folder/secret", 0), EACCES);
    FAILS(open("folder/secret", O_WRONLY | O_CREAT | O_EXCL, 0666), EEXIST);
    STEP(chmod("folder/secret", 0) == 0 && access("folder/secret", F_OK) == 0);
    FAILS(open("folder/secret", O_RDONLY), EACCES);

    STEP(chmod("folder", 0555) == 0);
    FAILS(open("folder/new", O_WRONLY | O_CREAT, 0666), EACCES);
    FAILS(mkdir("folder/new", 0777), EACCES);
    FAILS(mkdir("folder/secret", 0777), EEXIST);
    FAILS(unlink("folder/secret"), EACCES);
    FAILS(unlink("folder/absent"), ENOENT);
    FAILS(rename("usual", "folder/new"), EACCES);
    FAILS(rename("folder/secret", "out"), EACCES);
    STEP(chmod("folder", 0) == 0 && !opendir("folder") && errno == EACCES);
    FAILS(access("folder/secret", F_OK), EACCES);
    FAILS(chdir("folder"), EACCES);
    work(3000000);
    STEP(chmod("folder", 0700) == 0 && chmod("folder/secret", 0600) == 0 && holds("folder/secret", "kept"));
}

static void owners(void) {
    struct stat status = status_of("usual");
    STEP(status.st_uid == geteuid() && status.st_gid == getegid());
    STEP(chown("usual", geteuid(), -1) == 0 && chown("usual", -1, getegid()) == 0);
    FAILS(chown("usual", 0, -1), EPERM);
    FAILS(chown("absent", -1, -1), ENOENT);
}

int main(void) {
    creation();
    protection();
    owners();
}
