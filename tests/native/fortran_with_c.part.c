#include <ISO_Fortran_binding.h>
#include <complex.h>
#include <stdio.h>

struct pair {
  double x, y;
};
struct record {
  int id;
  char tag;
  float weights[5];
};

extern int shared_count;
extern struct {
  double second;
  int first;
} block_;

void greet_(const char *text, const int *times, const int *is_loud, size_t length);
float complex doubled_(const float complex *z);

struct pair swapped(struct pair p, signed char scale) { return (struct pair){p.y * scale, p.x * scale}; }

float weigh(struct record r) { return r.tag == 'x' ? r.id * r.weights[4] : 0; }

double complex turned(double complex z, float complex by) { return z * by; }

void show_section(const CFI_cdesc_t *array, const CFI_cdesc_t *text) {
  CFI_index_t last[] = {array->dim[0].extent - 1, array->dim[1].extent - 1};
  printf("%.*s %d %d\n", (int)text->elem_len, (char *)text->base_addr, *(int *)CFI_address(array, last),
         CFI_is_contiguous(array));
  fflush(stdout);
}

void old_style_(const char *name, const int *number, const char *other, size_t length, size_t other_length) {
  float complex z = doubled_(&(float complex){1 - 2 * I});
  printf("%.*s %.*s %g %g %g: ", (int)length, name, (int)other_length, other, block_.second, crealf(z), cimagf(z));
  fflush(stdout);
  greet_("ab", number, &(int){1}, 2);
  block_.first += shared_count++;
}

/* Much C leaves the hidden lengths out. */
void without_lengths_(const char *text) {
  puts(text);
  fflush(stdout);
}
