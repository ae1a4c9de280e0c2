/* Dense matrix products: one with unit stride, one with dot products down the columns. */
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv) {
  int n = atoi(argv[1]), rounds = atoi(argv[argc - 1]);
  double *a = malloc(sizeof(double[n][n])), *b = malloc(sizeof(double[n][n]));
  double *c = calloc(n, sizeof(double[n]));
  for (int i = 0; i < n * n; i++)
    a[i] = i % 7 * 0.25, b[i] = i % 5 * 0.5;
  while (rounds--) {
    for (int i = 0; i < n; i++)
      for (int k = 0; k < n; k++)
        for (int j = 0; j < n; j++)
          c[i * n + j] += a[i * n + k] * b[k * n + j];
    for (int i = 0; i < n; i++)
      for (int j = 0; j < n; j++) {
        double dot = 0;
        for (int k = 0; k < n; k++)
          dot += b[i * n + k] * a[k * n + j];
        c[i * n + j] -= dot / 2;
      }
  }
  printf("%.17g\n", c[n * n / 3]);
}
