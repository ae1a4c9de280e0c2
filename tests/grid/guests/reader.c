/* reader: copies lines from its standard input and from data/table, to its output and to a file.
 * At the line `hold` it says so, and sleeps for two seconds. */
#include <stdio.h>
#include <string.h>
#include <unistd.h>

int main(void) {
  char line[64], row[64];
  FILE *table = fopen("data/table", "r"), *joined = fopen("joined", "w");
  setvbuf(stdin, NULL, _IONBF, 0);
  setvbuf(table, NULL, _IONBF, 0);
  while (fgets(line, sizeof line, stdin) && fgets(row, sizeof row, table)) {
    printf("%s%s", line, row);
    fprintf(joined, "%s%s", row, line);
    fflush(NULL);
    if (!strcmp(line, "hold\n")) {
      fputs("holding\n", stderr);
      sleep(2);
    }
  }
}
