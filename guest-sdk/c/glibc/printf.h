/* What the parts of printf share. */
#pragma once
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

/* Text gathers between `start` and `end`. From there it goes to `stream`, or is the result if there is none. */
struct sink {
  char *start, *next, *end;
  FILE *stream;
  size_t total;
  bool has_failed;
};

/* A conversion specification. A position of 0 means the next argument. */
struct conversion {
  bool left, plus, space, alternate, zeros, groups, local_digits;
  int width, precision; /* A negative precision is none. */
  int position, width_position, precision_position;
  enum length { CHAR, SHORT, INT, LONG, LONGEST } length;
  char letter;
};

void __rove_put(struct sink *sink, const char *text, size_t length);
void __rove_repeat(struct sink *sink, char byte, long count);

/* Puts what comes before a field's body of `length` bytes: padding, and a prefix such as a sign. Returns the number
 * of spaces that must follow the body. */
long __rove_open_field(struct sink *sink, const struct conversion *how, const char *prefix, long length);

void __rove_put_double(struct sink *sink, const struct conversion *how, double value);
void __rove_put_long_double(struct sink *sink, const struct conversion *how, const long double *value);

static inline const char *sign_of(const struct conversion *how, bool is_negative) {
  return is_negative ? "-" : how->plus ? "+" : how->space ? " " : "";
}
