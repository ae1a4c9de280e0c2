#include <complex.h>
#include <stdio.h>
#include <string.h>

typedef struct { double x, y; } point;
typedef struct { int a, b, c; } triple;
typedef struct { int a, b; } pair;
typedef struct { float a; } single;
typedef struct { int a; } handle;
typedef struct { double a[5]; int k; } large;

triple mix_in_fortran(point, triple, single, handle, large, double complex, float complex);
handle next_in_fortran(handle, pair);
signed char negate_in_fortran(signed char);
double complex twice_(double complex *);
void word_(char *result, size_t length, int *n);

triple mix_in_c(point p, triple t, single s, handle h, large l, double complex z, float complex w) {
  return (triple){p.y + t.c, s.a + h.a + l.k, cimag(z) + cimagf(w)};
}

pair narrow(signed char a, short b, int c, int d, int e, int f, int g, char letter, handle h) {
  return (pair){a + b + c + d + e + f + g, letter + h.a};
}

point swap(point p) { return (point){p.y, p.x}; }
int length(const char *text) { return strlen(text); }
float complex conjugate_(float complex *z) { return conjf(*z); }

void call_back(void) {
  triple t = mix_in_fortran((point){1, 2}, (triple){3, 4, 5}, (single){6}, (handle){7}, (large){.k = 8}, 9 * I, 10 * I);
  char text[4] = "";
  word_(text, 3, &(int){2});
  printf("%d %d %d %d %d %g <%s>\n", t.a, t.b, t.c, next_in_fortran((handle){41}, (pair){0}).a, negate_in_fortran(3),
         cimag(twice_(&(double complex){4 * I})), text);
}
