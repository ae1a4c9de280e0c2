// flags:
// flags: -std=c99 -D_POSIX_C_SOURCE=200809L
// flags: -std=c99 -D_XOPEN_SOURCE=700
// arguments: mesh.in -n 500 -q
#include <stdio.h>
#include <unistd.h>

int main(int count, char **words) {
  for (int letter; (letter = getopt(count, words, "n:")) != -1;)
    printf("%c %s\n", letter, optarg ? optarg : "");
  printf("%s\n", words[optind]);
}
