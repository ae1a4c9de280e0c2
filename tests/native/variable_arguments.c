// Variable arguments of another size than the callee reads, which x86-64 forgives.
// flags: -w -O0
// flags: -w -O2
#include <complex.h>
#include <stdio.h>

struct triple { int values[3]; };
struct single { float value; };
struct letter { char value; };
typedef short pair __attribute__((vector_size(4)));

/* These use the builtins without <stdarg.h>. */
static int count_until_null(const char *first, ...) {
  __builtin_va_list list;
  __builtin_va_start(list, first);
  int count = 1;
  while (__builtin_va_arg(list, char *)) count++;
  __builtin_va_end(list);
  return count;
}

static void other_widths(int unused, ...) {
  __builtin_va_list list, copy;
  __builtin_va_start(list, unused);
  __builtin_va_copy(copy, list);
  for (int index = 0; index < 3; index++) printf("%d ", __builtin_va_arg(list, int));
  for (int index = 0; index < 3; index++) printf("%ld ", __builtin_va_arg(copy, long));
  puts("");
}

static void every_kind(int unused, ...) {
  __builtin_va_list list;
  __builtin_va_start(list, unused);
  printf("%c ", __builtin_va_arg(list, struct letter).value);
  printf("%Lg ", __builtin_va_arg(list, long double));
  printf("%g ", __builtin_va_arg(list, struct single).value);
  printf("%d ", __builtin_va_arg(list, struct triple).values[2]);
  printf("%d ", __builtin_va_arg(list, pair)[1]);
  printf("%d ", (int)(__builtin_va_arg(list, __int128) >> 64));
  printf("%g ", cimag(__builtin_va_arg(list, double complex)));
  printf("%d\n", __builtin_va_arg(list, int));
}

int main(int count, char **words) {
  printf("%d %d %d\n", 1L, 2L, sizeof(long));
  printf("%ld %ld %lu %zu %s\n", 7, -1, 3u, count, "end");
  printf("%d %g %ld %Lg %c %lld\n", 1L << 32 | 5, 2.5, 6, 7.5L, 'x', 8);
  printf("%2$ld %1$d\n", 1L, 2);
  printf("%d\n", count_until_null("a", "b", "c", 0, -1, -1));
  other_widths(0, 1, 2L << 32 | 3, -4);
  every_kind(0, (struct letter){'q'}, 1.25L, (struct single){2.5f}, (struct triple){{1, 2, 3}}, (pair){4, 5},
             (__int128)6 << 64, 7 + 8.0 * I, 9);
}
