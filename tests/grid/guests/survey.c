/* survey [END]: prints all that a job is given, leaves files of known times, and ends as END says. */
#include <dirent.h>
#include <fcntl.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

extern char **environ;

static void show(FILE *file) {
  unsigned long count = 0, hash = 0;
  for (int c; (c = getc(file)) != EOF; hash = hash * 31 + c)
    if (count++ < 20 && c != '\n') putchar(c);
  printf(" (%lu bytes, %lx)\n", count, hash);
}

static void list(const char *folder) {
  DIR *entries = opendir(folder);
  for (struct dirent *entry; (entry = readdir(entries));) {
    if (!strcmp(entry->d_name, ".") || !strcmp(entry->d_name, "..")) continue;
    char *path = malloc(4096), *target = calloc(4096, 1);
    struct stat about;
    snprintf(path, 4096, "%s/%s", folder, entry->d_name);
    if (lstat(path, &about)) exit(99);
    printf("%s at %lld.%09ld, mode %o: ", path, (long long)about.st_mtim.tv_sec,
           about.st_mtim.tv_nsec, about.st_mode);
    if (S_ISDIR(about.st_mode)) {
      puts("folder");
      list(path);
    } else if (readlink(path, target, 4095) > 0) {
      printf("link to %s\n", target);
    } else {
      FILE *file = fopen(path, "r+");
      printf("%d name(s), ", (int)about.st_nlink);
      show(file);
      fclose(file);
    }
  }
  closedir(entries);
}

static void leave(const char *path, long long seconds, long nanos) {
  struct timespec times[2] = {{seconds, nanos}, {seconds, nanos}};
  int file = open(path, O_WRONLY | O_CREAT, 0644);
  if (write(file, path, strlen(path)) < 0 || futimens(file, times) || close(file)) exit(98);
}

int main(int argc, char **argv) {
  for (int i = 0; i < argc; i++) printf("argument [%s]\n", argv[i]);
  for (char **variable = environ; *variable; variable++) printf("variable [%s]\n", *variable);
  printf("%d threads, dynamic %d\n", omp_get_max_threads(), omp_get_dynamic());
  printf("stdin: ");
  show(stdin);
  list(".");

  char long_name[160] = "made/\xe9";
  memset(long_name + 6, 'n', 150);
  mkdir("made", 0777);
  mkdir("made/empty", 0777);
  leave("made/exact", 1000000000, 123456789);
  leave("whole second", 1500000000, 0);
  leave(long_name, 1, 1);
  if (symlink("exact", "made/link")) exit(97);
  fputs("the end\n", stderr);
  fflush(stdout);
  if (argc > 1 && !strcmp(argv[1], "trap")) __builtin_trap();
  exit(argc > 1 ? atoi(argv[1]) : 0);
}
