// flags: -w -fno-builtin
#define _GNU_SOURCE
#include <stdlib.h>

#include "show.h"

static void show_file(void) {
  char text[100] = "";
  FILE *file = fopen("data", "r");
  fread(text, 1, sizeof text - 1, file);
  printf("[%s] %d\n", text, feof(file));
  fclose(file);
}

#define VALUE(call) printf("%s = %ld\n", #call, (long)(call))

int main(void) {
  char text[100];
  FILE *file = fopen("data", "wt");
  VALUE(fputs("first\nsecond\nthird\n", file));
  SHOW(fgetc(file));
  SHOW(ferror(file) != 0);
  fclose(file);
  VALUE(puts("line"));

  static const char *const modes[] = {"a", "ab", "a+", "r+"};
  for (size_t i = 0; i < COUNT(modes); i++) {
    file = fopen("data", modes[i]);
    VALUE(ftell(file));
    fputs("+", file);
    VALUE(ftell(file));
    fclose(file);
  }
  show_file();

  file = fopen("data", "r+");
  fgets(text, sizeof text, file);
  fputs("SEC", file);
  VALUE(fgetc(file));
  VALUE(ftell(file));
  VALUE(ungetc('!', file));
  VALUE(ftell(file));
  SHOW(fseek(file, -100, SEEK_CUR));
  SHOW(fseek(file, 0, 77));
  fclose(file);
  show_file();

  file = fopen("data", "rw");
  SHOW(fwrite("x", 1, 1, file));
  SHOW(fputc('x', file));
  rewind(file);
  char *line = NULL;
  size_t room = 0;
  for (ssize_t length; (length = getline(&line, &room, file)) >= 0;)
    printf("%zd %s", length, line);
  VALUE(feof(file) + 2 * ferror(file));
  fclose(file);
  SHOW(fopen("data", ""));
  SHOW(fopen("data", "wx"));
  SHOW(fopen("absent", "r"));
  SHOW(remove("data"));

  file = open_memstream(&line, &room);
  fprintf(file, "%05d", 42);
  fclose(file);
  printf("%s %zu\n", line, room);
  file = fmemopen(text, 8, "w");
  fprintf(file, "abc");
  fclose(file);
  SHOW_TEXT(text);
}
