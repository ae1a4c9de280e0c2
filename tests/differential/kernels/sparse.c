/* A sparse matrix times a vector, with three to ten entries a row. */
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv) {
  int rows = atoi(argv[1]), rounds = atoi(argv[argc - 1]), entries = 0;
  int *starts = malloc((rows + 1) * sizeof(int)), *columns = malloc(rows * 10 * sizeof(int));
  double *values = malloc(rows * 10 * sizeof(double));
  double *x = malloc(rows * sizeof(double)), *y = malloc(rows * sizeof(double));
  for (int row = 0; row < rows; row++) {
    int length = 3 + row / 16 % 8;
    starts[row] = entries, x[row] = row % 9;
    for (int i = 0; i < length; i++, entries++)
      columns[entries] = (row + i * i * 5) % rows, values[entries] = 1.0 / length;
  }
  starts[rows] = entries;
  while (rounds--) {
    for (int row = 0; row < rows; row++) {
      double sum = 0;
      for (int i = starts[row]; i < starts[row + 1]; i++)
        sum += values[i] * x[columns[i]];
      y[row] = sum;
    }
    double *old = x;
    x = y, y = old;
  }
  printf("%.17g\n", x[rows / 2]);
}
