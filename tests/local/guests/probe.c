// Reports what a job can reach. Each argument is a path, or a word that asks for something else.
#include <fcntl.h>

#include "gate.h"

static void try_path(const char *path) {
  char text[32] = {0};
  int fd = open(path, O_RDONLY);
  if (fd >= 0) CHECK(read(fd, text, sizeof text - 1) >= 0);
  FILE *file = fopen(path, "a");
  if (file) CHECK(fputs("+", file) >= 0 && !fclose(file));
  printf("[%s] %s\n", fd >= 0 ? text : "unreadable", file ? "written" : "unwritable");
}

static void exhaust_descriptors(void) {
  CHECK(!close(open("file", O_WRONLY | O_CREAT, 0644)));
  int last = -1;
  for (int fd; (fd = open("file", O_RDONLY)) >= 0;) last = fd;
  CHECK(errno == EMFILE);
  gate(1);
  CHECK(open("file", O_RDONLY) < 0 && errno == EMFILE);
  CHECK(!close(last) && open("file", O_RDONLY) == last);
  printf("%d\n", last + 1);
}

static void echo_input(void) {
  char line[32];
  setvbuf(stdin, NULL, _IONBF, 0);
  while (fgets(line, sizeof line, stdin)) {
    CHECK(write(1, line, strlen(line)) > 0);
    usleep(100000);
  }
}

int main(int argc, char **argv) {
  for (int i = 1; i < argc; i++) {
    const char *word = argv[i];
    if (!strcmp(word, "links")) {
      CHECK(!symlink("..", "up") && !symlink("../../secret", "leak"));
    } else if (!strcmp(word, "descriptors")) {
      exhaust_descriptors();
    } else if (!strcmp(word, "echo")) {
      echo_input();
    } else if (!strcmp(word, "gate")) {
      gate(1);
    } else if (word[0] == '$') {
      printf("%s %s=%s\n", argv[0], word, getenv(word + 1) ?: "unset");
    } else {
      try_path(word);
    }
  }
}
