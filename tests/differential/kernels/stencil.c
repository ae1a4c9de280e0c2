/* A seven-point stencil on a cube, whose rows are short. */
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv) {
  int n = atoi(argv[1]), rounds = atoi(argv[argc - 1]);
  float(*now)[n][n] = calloc(n, sizeof *now), (*next)[n][n] = calloc(n, sizeof *next);
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      for (int k = 0; k < n; k++)
        now[i][j][k] = next[i][j][k] = 1 + (i * j + k) % 3;
  while (rounds--) {
    for (int i = 1; i < n - 1; i++)
      for (int j = 1; j < n - 1; j++)
        for (int k = 1; k < n - 1; k++)
          next[i][j][k] = 0.25f * now[i][j][k] +
                          0.125f * (now[i - 1][j][k] + now[i + 1][j][k] + now[i][j - 1][k] +
                                    now[i][j + 1][k] + now[i][j][k - 1] + now[i][j][k + 1]);
    void *old = now;
    now = next, next = old;
  }
  printf("%.9g\n", now[n / 2][n / 3][n / 4]);
}
