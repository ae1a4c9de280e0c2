/* scanf as glibc has it. A field takes every byte that could belong to it, and succeeds if its beginning can be
 * converted: `13.6eV` is 13.6 followed by `V`, and `%80c` takes what there is. */
#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

#include "stdio_impl.h"

enum outcome { MATCHED, MISMATCHED, ENDED };

struct source {
  FILE *stream;
  const unsigned char *text; /* It is read if there is no stream. */
  long taken;
  long end_of_field;
};

struct conversion {
  unsigned position;
  bool is_ignored, allocates;
  long width;
  enum { CHAR, SHORT, INT, LONG, LONGEST } length;
  char letter;
  bool accepts[UCHAR_MAX + 1]; /* For `%c`, `%s` and `%[`. */
};

/* Bytes that move from the stack to the heap when they become many. */
struct bytes {
  char *start;
  size_t length, capacity;
  bool has_failed;
  char first[128];
};

static int peek(struct source *source) {
  FILE *stream = source->stream;
  if (source->taken == source->end_of_field)
    return EOF;
  if (!stream)
    return source->text[source->taken] ? source->text[source->taken] : EOF;
  return stream->rpos != stream->rend ? *stream->rpos : ungetc(__uflow(stream), stream);
}

/* Takes the byte that `peek` has shown. */
static char take(struct source *source) {
  source->taken++;
  return source->stream ? *source->stream->rpos++ : source->text[source->taken - 1];
}

static void skip_space(struct source *source) {
  while (isspace(peek(source)))
    take(source);
}

static void append(struct bytes *bytes, const void *more, size_t length) {
  if (bytes->length + length > bytes->capacity) {
    bool is_on_stack = bytes->start == bytes->first;
    char *larger = realloc(is_on_stack ? NULL : bytes->start, 2 * bytes->capacity);
    if (!larger) {
      bytes->has_failed = true;
      return;
    }
    bytes->start = is_on_stack ? memcpy(larger, bytes->first, bytes->length) : larger;
    bytes->capacity *= 2;
  }
  memcpy(bytes->start + bytes->length, more, length);
  bytes->length += length;
}

/* Moves the next byte to `bytes` if it is `wanted`, in either case. */
static bool accept(struct source *source, struct bytes *bytes, char wanted) {
  if (tolower(peek(source)) != wanted)
    return false;
  append(bytes, &(char){take(source)}, 1);
  return true;
}

static bool accept_sign(struct source *source, struct bytes *bytes) {
  return accept(source, bytes, '-') || accept(source, bytes, '+');
}

/* Even the byte that does not match is taken. */
static bool require_word(struct source *source, struct bytes *bytes, const char *word) {
  while (*word && accept(source, bytes, *word))
    word++;
  if (*word && peek(source) != EOF)
    take(source);
  return !*word;
}

static bool accept_digits(struct source *source, struct bytes *bytes, int base) {
  long before = source->taken;
  for (int next; next = peek(source), base == 16 ? isxdigit(next) : isdigit(next) && next < '0' + base;)
    append(bytes, &(char){take(source)}, 1);
  return source->taken > before;
}

static void store_integer(const struct conversion *how, void *place, long value) {
  if (place)
    memcpy(place, &value, how->length >= LONG ? sizeof value : 1 << how->length);
}

static enum outcome read_integer(struct source *source, struct conversion *how, struct bytes *bytes, void *place) {
  int base = how->letter == 'i' ? 0 : how->letter == 'o' ? 8 : strchr("xXp", how->letter) ? 16 : 10;
  if (how->letter == 'p')
    how->length = LONG;
  if (how->letter == 'p' && peek(source) == '(' && how->width >= 5) {
    if (!require_word(source, bytes, "(nil)"))
      return MISMATCHED;
    store_integer(how, place, 0);
    return MATCHED;
  }
  accept_sign(source, bytes);
  bool has_zero = accept(source, bytes, '0');
  if (has_zero && (!base || base == 16) && accept(source, bytes, 'x'))
    base = 16;
  else if (!base)
    base = has_zero ? 8 : 10;
  if (!accept_digits(source, bytes, base) && !has_zero)
    return MISMATCHED;
  append(bytes, "", 1);
  if (bytes->has_failed)
    return ENDED;
  bool is_signed = how->letter == 'd' || how->letter == 'i';
  store_integer(how, place, is_signed ? strtol(bytes->start, NULL, base) : (long)strtoul(bytes->start, NULL, base));
  return MATCHED;
}

static bool accept_real(struct source *source, struct bytes *bytes) {
  accept_sign(source, bytes);
  if (accept(source, bytes, 'n'))
    return require_word(source, bytes, "an");
  if (accept(source, bytes, 'i'))
    return require_word(source, bytes, "nf") && (!accept(source, bytes, 'i') || require_word(source, bytes, "nity"));
  bool has_digits = accept(source, bytes, '0');
  int base = has_digits && source->end_of_field - source->taken > 1 && accept(source, bytes, 'x') ? 16 : 10;
  has_digits = accept_digits(source, bytes, base) || (has_digits && base == 10);
  bool has_point = accept(source, bytes, '.');
  has_digits |= has_point && accept_digits(source, bytes, base);
  if (has_digits && accept(source, bytes, base == 16 ? 'p' : 'e')) {
    accept_sign(source, bytes);
    accept_digits(source, bytes, 10);
  }
  return has_digits || (has_point && base == 16);
}

static enum outcome read_real(struct source *source, const struct conversion *how, struct bytes *bytes, void *place) {
  if (!accept_real(source, bytes))
    return MISMATCHED;
  append(bytes, "", 1);
  if (bytes->has_failed)
    return ENDED;
  if (place && how->length == LONGEST)
    *(long double *)place = strtold(bytes->start, NULL);
  else if (place && how->length == LONG)
    *(double *)place = strtod(bytes->start, NULL);
  else if (place)
    *(float *)place = strtof(bytes->start, NULL);
  return MATCHED;
}

/* Takes the rest of a multibyte character whose first byte is next. */
static bool read_wide_character(struct source *source, wchar_t *character) {
  mbstate_t state = {0};
  size_t result = -2;
  while (result == (size_t)-2 && peek(source) != EOF)
    result = mbrtowc(character, &(char){take(source)}, 1, &state);
  return result < (size_t)-2;
}

static enum outcome read_text(struct source *source, const struct conversion *how, struct bytes *bytes, char *place) {
  bool is_wide = how->length >= LONG;
  size_t size = is_wide ? sizeof(wchar_t) : 1;
  long count = 0;
  source->end_of_field = LONG_MAX;
  for (;; count++) {
    int next = count < how->width ? peek(source) : EOF;
    bool is_over = next == EOF || !how->accepts[next];
    if (is_over && !count)
      return MISMATCHED;
    if (is_over && how->letter == 'c')
      break;
    wchar_t character = is_over || is_wide ? 0 : take(source);
    if (!is_over && is_wide && !read_wide_character(source, &character))
      return MISMATCHED;
    if (place && how->allocates)
      append(bytes, &character, size);
    else if (place && is_wide)
      ((wchar_t *)place)[count] = character;
    else if (place)
      place[count] = character;
    if (is_over)
      break;
  }
  if (place && how->allocates) {
    void *copy = *(void **)place = bytes->has_failed ? NULL : malloc(bytes->length);
    if (!copy)
      return ENDED;
    memcpy(copy, bytes->start, bytes->length);
  }
  return MATCHED;
}

static enum outcome read_field(struct source *source, struct conversion *how, void *place) {
  struct bytes bytes;
  bytes.start = bytes.first, bytes.length = 0, bytes.capacity = sizeof bytes.first, bytes.has_failed = false;
  enum outcome outcome = MISMATCHED;
  source->end_of_field = source->taken + how->width;
  switch (how->letter) {
  case 'd': case 'i': case 'o': case 'u': case 'x': case 'X': case 'p':
    outcome = read_integer(source, how, &bytes, place);
    break;
  case 'a': case 'A': case 'e' ... 'g': case 'E' ... 'G': outcome = read_real(source, how, &bytes, place); break;
  case 'c': case 's': case '[': outcome = read_text(source, how, &bytes, place); break;
  }
  source->end_of_field = LONG_MAX;
  if (bytes.start != bytes.first)
    free(bytes.start);
  return outcome;
}

/* Reads what follows `%[`. Returns where it ends, or null if it does not. */
static const unsigned char *read_set(const unsigned char *format, bool *accepts) {
  bool is_inverted = *format == '^';
  memset(accepts, is_inverted, UCHAR_MAX + 1);
  const unsigned char *first = format += is_inverted;
  for (; *format && (*format != ']' || format == first); format++) {
    if (*format == '-' && format != first && format[1] != ']' && format[-1] <= format[1])
      memset(accepts + format[-1], !is_inverted, format[1] - format[-1]);
    else
      accepts[*format] = !is_inverted;
  }
  return *format ? format + 1 : NULL;
}

static long read_number(const unsigned char **format) {
  long number = 0;
  for (; isdigit(**format); ++*format)
    if (number <= INT_MAX)
      number = number * 10 + (**format - '0');
  return number;
}

/* Reads what follows a `%`. Returns where that ends, or null if the format ends first. */
static const unsigned char *read_conversion(const unsigned char *format, struct conversion *how) {
  const unsigned char *after = format;
  long position = read_number(&after);
  how->position = *after == '$' ? format = after + 1, position : 0;
  for (how->is_ignored = false; *format == '*' || *format == '\'' || *format == 'I'; format++)
    how->is_ignored |= *format == '*';
  how->width = read_number(&format);
  format += how->allocates = *format == 'm';
  switch (*format++) {
  case 'h': how->length = *format == 'h' ? format++, CHAR : SHORT; break;
  case 'l': how->length = *format == 'l' ? format++, LONGEST : LONG; break;
  case 'L': case 'q': how->length = LONGEST; break;
  case 'j': case 'z': case 't': how->length = LONG; break;
  default: how->length = INT, format--;
  }
  how->letter = *format++;
  if (how->letter == 'C' || how->letter == 'S')
    how->letter |= 32, how->length = LONG;
  if (!how->width)
    how->width = how->letter == 'c' ? 1 : LONG_MAX / 2;
  if (how->letter == 'c' || how->letter == 's')
    memset(how->accepts, true, sizeof how->accepts);
  if (how->letter == 's')
    for (const char *space = " \t\n\v\f\r"; *space; space++)
      how->accepts[(int)*space] = false;
  return how->letter == '[' ? read_set(format, how->accepts) : how->letter ? format : NULL;
}

static void *numbered_argument(va_list all, unsigned position) {
  va_list list;
  va_copy(list, all);
  void *argument = NULL;
  while (position--)
    argument = va_arg(list, void *);
  va_end(list);
  return argument;
}

static enum outcome read_literal(struct source *source, int wanted) {
  int next = peek(source);
  if (next != wanted)
    return next == EOF ? ENDED : MISMATCHED;
  take(source);
  return MATCHED;
}

static int scan(struct source source, const unsigned char *format, va_list list) {
  int stored = 0;
  enum outcome outcome = MATCHED;
  source.end_of_field = LONG_MAX;
  while (*format && outcome == MATCHED) {
    int byte = *format++;
    struct conversion how;
    if (isspace(byte)) {
      skip_space(&source);
    } else if (byte != '%') {
      outcome = read_literal(&source, byte);
    } else if (!(format = read_conversion(format, &how))) {
      break;
    } else if (how.letter == '%') {
      skip_space(&source);
      outcome = read_literal(&source, '%');
    } else {
      void *place = how.is_ignored ? NULL : how.position ? numbered_argument(list, how.position) : va_arg(list, void *);
      if (how.letter == 'n') {
        store_integer(&how, place, source.taken);
        continue;
      }
      if (how.letter != 'c' && how.letter != '[')
        skip_space(&source);
      outcome = peek(&source) == EOF ? ENDED : read_field(&source, &how, place);
      stored += outcome == MATCHED && !how.is_ignored;
    }
  }
  return outcome == ENDED && !stored ? EOF : stored;
}

weak int vfscanf(FILE *restrict stream, const char *restrict format, va_list list) {
  FLOCK(stream);
  int stored = scan((struct source){.stream = stream}, (const unsigned char *)format, list);
  FUNLOCK(stream);
  return stored;
}

weak int vsscanf(const char *restrict text, const char *restrict format, va_list list) {
  return scan((struct source){.text = (const unsigned char *)text}, (const unsigned char *)format, list);
}
