// Files that are renamed, deleted or unlinked, and a folder that is half read, at the first gate.
#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "gate.h"

enum { ENTRIES = 400 };

static int create(const char *path, const char *text) {
  int fd = open(path, O_RDWR | O_CREAT | O_EXCL, 0644);
  CHECK(fd >= 0 && write(fd, text, strlen(text)) == (ssize_t)strlen(text));
  return fd;
}

static void read_entries(DIR *dir, int most, int *seen) {
  for (struct dirent *entry; most > 0 && (entry = readdir(dir)); most--)
    if (entry->d_name[0] != '.') {
      seen[atoi(entry->d_name)]++;
      CHECK(!unlinkat(dirfd(dir), entry->d_name, 0));
    }
}

int main(void) {
  CHECK(!mkdir("old", 0755) && !mkdir("many", 0755));
  int renamed = create("old/first", "before ");
  CHECK(!rename("old/first", "old/second") && !rename("old", "new"));
  int unlinked = create("scratch", "hidden ");
  CHECK(!unlink("scratch") && !close(create("deleted", "")) && !unlink("deleted"));
  CHECK(!close(create("doomed", "short-lived")));
  for (int i = 0; i < ENTRIES; i++) {
    char path[64];
    sprintf(path, "many/%d-with-a-name-that-fills-buffers", i);
    CHECK(!close(create(path, "")));
  }
  int seen[ENTRIES] = {0};
  DIR *dir = opendir("many");
  CHECK(dir);
  read_entries(dir, ENTRIES / 2, seen);
  struct stat before, after;
  CHECK(!stat("new/second", &before));

  gate(1);

  CHECK(!stat("new/second", &after) && before.st_ino == after.st_ino);
  CHECK(before.st_mtim.tv_nsec == after.st_mtim.tv_nsec);
  CHECK(access("deleted", F_OK) && access("scratch", F_OK) && !unlink("doomed"));
  CHECK(write(renamed, "after", 5) == 5 && !rename("new/second", "new/third"));
  char text[16] = {0};
  CHECK(write(unlinked, "still", 5) == 5 && pread(unlinked, text, 15, 0) == 12);
  CHECK(!close(create("recovered", text)));
  read_entries(dir, ENTRIES, seen);
  for (int i = 0; i < ENTRIES; i++) CHECK(seen[i] == 1);
  CHECK(!rmdir("many"));

  gate(2);
}
