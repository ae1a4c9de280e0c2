/* Plays the jobs that the UI's tests need. None of its parts depends on how fast it runs.
 *
 *   actor until CORES   prints numbered ticks until it has CORES cores, then writes its results
 *   actor draft CORES   the same, after writing two files whose names are not UTF-8
 *   actor time FILE     prints when FILE was modified
 *   actor lines COUNT   prints COUNT numbered lines of 100 bytes
 *   actor copy FROM TO  prints its standard input, and copies each FROM to its TO
 *   actor crash
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

__attribute__((import_module("rove_v1"), import_name("current_cores"))) unsigned current_cores(void);
__attribute__((import_module("rove_v1"), import_name("progress"))) void progress(long long done,
                                                                                 long long total);

static void copy(FILE *from, FILE *to) {
  if (!from || !to)
    abort();
  for (int byte; (byte = getc(from)) != EOF;)
    putc(byte, to);
}

static void write_now(const char *path, const char *text) {
  FILE *file = fopen(path, "w");
  if (!file || fputs(text, file) < 0 || fclose(file))
    abort();
}

static void tick_until(size_t cores) {
  progress(1, 4);
  for (int tick = 1; current_cores() < cores; tick++) {
    printf("tick %d\n", tick);
    fflush(stdout);
    usleep(100000);
  }
  puts("finished");
  fputs("a word on stderr\n", stderr);
  fputs("the answer is 42\n", fopen("result.txt", "w"));
  static const char red_then_blue[] = "P6 2 1 255\n\xff\0\0\0\0\xff";
  fwrite(red_then_blue, sizeof red_then_blue - 1, 1, fopen("picture.ppm", "w"));
}

int main(int argc, char **argv) {
  if (!strcmp(argv[1], "until")) {
    tick_until(atoi(argv[2]));
  } else if (!strcmp(argv[1], "draft")) {
    write_now("draft-\xfe", "one");
    write_now("draft-\xff", "another");
    tick_until(atoi(argv[2]));
  } else if (!strcmp(argv[1], "time")) {
    struct stat status;
    if (stat(argv[2], &status))
      abort();
    printf("modified at %lld\n", (long long)status.st_mtime);
  } else if (!strcmp(argv[1], "lines")) {
    static char buffer[1 << 20];
    setvbuf(stdout, buffer, _IOFBF, sizeof buffer);
    for (int line = 1, count = atoi(argv[2]); line <= count; line++)
      printf("line %07d é %83s\n", line, "|");
  } else if (!strcmp(argv[1], "copy")) {
    copy(stdin, stdout);
    for (int i = 2; i + 1 < argc; i += 2)
      copy(fopen(argv[i], "r"), fopen(argv[i + 1], "w"));
  } else {
    __builtin_trap();
  }
}
