/* act WORD...: does what each word says, in order. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define ROVE(name) __attribute__((import_module("rove_v1"), import_name(#name)))
ROVE(progress) void report_progress(int64_t done, int64_t total);
ROVE(checkpoint) void request_checkpoint(void);

static FILE *must_open(const char *path, const char *mode) {
  FILE *file = fopen(path, mode);
  if (!file) {
    perror(path);
    exit(99);
  }
  return file;
}

static void show(FILE *file) {
  for (int c; (c = getc(file)) != EOF;)
    putchar(c);
}

int main(int argc, char **argv) {
  for (int i = 1; i < argc; i++) {
    const char *word = argv[i];
    if (!strcmp(word, "say"))
      puts(argv[++i]);
    else if (!strcmp(word, "complain"))
      fprintf(stderr, "%s\n", argv[++i]);
    else if (!strcmp(word, "env"))
      puts(getenv(argv[++i]) ?: "unset");
    else if (!strcmp(word, "show"))
      show(must_open(argv[++i], "r"));
    else if (!strcmp(word, "stdin"))
      show(stdin);
    else if (!strcmp(word, "write")) {
      FILE *file = must_open(argv[++i], "w");
      fputs(argv[++i], file);
      fclose(file);
    } else if (!strcmp(word, "fill")) {
      FILE *file = must_open(argv[++i], "w");
      for (long line = 0, lines = atol(argv[++i]); line < lines; line++)
        fprintf(file, "%01023ld\n", line);
      fclose(file);
    } else if (!strcmp(word, "mkdir"))
      mkdir(argv[++i], 0777);
    else if (!strcmp(word, "chmod"))
      chmod(argv[i + 1], strtol(argv[i + 2], NULL, 8)), i += 2;
    else if (!strcmp(word, "mode")) {
      struct stat status;
      printf("%o\n", stat(argv[++i], &status) ? 0 : status.st_mode);
    } else if (!strcmp(word, "flood"))
      for (long line = 0, lines = atol(argv[++i]); line < lines; line++)
        printf("%063ld\n", line);
    else if (!strcmp(word, "progress"))
      for (int done = 0; done <= 25; done++) {
        report_progress(done, 100);
        usleep(10000);
      }
    else if (!strcmp(word, "checkpoint"))
      request_checkpoint();
    else if (!strcmp(word, "sleep"))
      sleep(3600);
    else if (!strcmp(word, "exit"))
      exit(atoi(argv[++i]));
    else
      __builtin_trap();
    fflush(stdout);
  }
}
