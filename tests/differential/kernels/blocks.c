/* Small dense blocks and libm in a loop of calls, as in a flow solver. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { N = 5, CELLS = 500 };

__attribute__((noinline)) static void solve(double a[N][N], double x[N]) {
  for (int pivot = 0; pivot < N; pivot++)
    for (int row = pivot + 1; row < N; row++) {
      double factor = a[row][pivot] / a[pivot][pivot];
      for (int column = pivot; column < N; column++)
        a[row][column] -= factor * a[pivot][column];
      x[row] -= factor * x[pivot];
    }
  for (int row = N - 1; row >= 0; row--) {
    for (int column = row + 1; column < N; column++)
      x[row] -= a[row][column] * x[column];
    x[row] /= a[row][row];
  }
}

int main(int argc, char **argv) {
  static double state[CELLS][N];
  for (int rounds = atoi(argv[argc - 1]); rounds > 0; rounds--)
    for (int cell = 0; cell < CELLS; cell++) {
      double a[N][N], *x = state[cell], source = sin(cell + x[0]) + exp(-x[1] * x[1]);
      for (int row = 0; row < N; row++) {
        for (int column = 0; column < N; column++)
          a[row][column] = row == column ? 6 : x[column] / (1 + row);
        x[row] += source;
      }
      solve(a, x);
    }
  printf("%.17g\n", state[CELLS / 2][2]);
}
