/* printf with glibc's extensions. The rest of the family, and C++'s streams, end in these three functions. */
#include "printf.h"

#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <stdarg.h>
#include <stdint.h>
#include <wchar.h>

#include "library_limits.h"
#include "stdio_impl.h"

/* The position of a width or a precision that is not an argument. */
enum { LITERAL = -1 };

enum type { NO_TYPE, INT_TYPE, LONG_TYPE, DOUBLE_TYPE, LONG_DOUBLE_TYPE };

/* A pointer is passed as a long is. */
union argument {
  long integer;
  void *pointer;
  double real;
  long double long_real;
};

struct arguments {
  va_list list;
  /* If the format numbers its arguments, they have all been read into this. */
  union argument *numbered;
  int taken;
};

static void flush(struct sink *sink) {
  size_t length = sink->next - sink->start;
  sink->has_failed |= __fwritex((unsigned char *)sink->start, length, sink->stream) < length;
  sink->next = sink->start;
}

/* How many of `wanted` bytes can be stored now. */
static size_t make_room(struct sink *sink, size_t wanted) {
  if (sink->next == sink->end && sink->stream)
    flush(sink);
  size_t room = sink->end - sink->next;
  return wanted < room ? wanted : room;
}

/* Programs append with `sprintf(text, "%s...", text)`, so the bytes may already be where they belong. */
void __rove_put(struct sink *sink, const char *text, size_t length) {
  sink->total += length;
  for (size_t part; length && (part = make_room(sink, length)); length -= part, text += part, sink->next += part)
    memmove(sink->next, text, part);
}

void __rove_repeat(struct sink *sink, char byte, long count) {
  if (count <= 0)
    return;
  sink->total += count;
  for (size_t part; count && (part = make_room(sink, count)); count -= part, sink->next += part)
    memset(sink->next, byte, part);
}

long __rove_open_field(struct sink *sink, const struct conversion *how, const char *prefix, long length) {
  size_t prefix_length = *prefix ? strlen(prefix) : 0;
  long padding = how->width - length - prefix_length;
  if (!how->left && !how->zeros)
    __rove_repeat(sink, ' ', padding);
  __rove_put(sink, prefix, prefix_length);
  if (!how->left && how->zeros)
    __rove_repeat(sink, '0', padding);
  return how->left ? padding : 0;
}

static void put_bytes(struct sink *sink, struct conversion how, const char *bytes, size_t length) {
  how.zeros = false;
  long after = __rove_open_field(sink, &how, "", length);
  __rove_put(sink, bytes, length);
  __rove_repeat(sink, ' ', after);
}

static void put_string(struct sink *sink, const struct conversion *how, const char *text) {
  if (!text)
    text = how->precision < 0 || how->precision >= 6 ? "(null)" : "";
  put_bytes(sink, *how, text, how->precision < 0 ? strlen(text) : strnlen(text, how->precision));
}

static void put_wide_character(struct sink *sink, const struct conversion *how, wchar_t character) {
  char bytes[MB_LEN_MAX];
  size_t length = wcrtomb(bytes, character, NULL);
  if (length == (size_t)-1)
    sink->has_failed = true;
  else
    put_bytes(sink, *how, bytes, length);
}

static void put_wide_string(struct sink *sink, struct conversion how, const wchar_t *text) {
  char bytes[MB_LEN_MAX];
  size_t count = 0, length = 0, most = how.precision < 0 ? SIZE_MAX : (size_t)how.precision;
  for (size_t size; length < most && text[count]; count++, length += size) {
    if ((size = wcrtomb(bytes, text[count], NULL)) == (size_t)-1) {
      sink->has_failed = true;
      return;
    }
    if (size > most - length)
      break;
  }
  how.zeros = false;
  long after = __rove_open_field(sink, &how, "", length);
  for (size_t i = 0; i < count; i++)
    __rove_put(sink, bytes, wcrtomb(bytes, text[i], NULL));
  __rove_repeat(sink, ' ', after);
}

static void put_integer(struct sink *sink, struct conversion how, long value) {
  bool is_signed = how.letter == 'd' || how.letter == 'i';
  int unused = how.length == CHAR ? 56 : how.length == SHORT ? 48 : how.length == INT ? 32 : 0;
  unsigned long top = (unsigned long)value << unused;
  bool is_negative = is_signed && (long)top < 0;
  unsigned long magnitude = (is_negative ? -top : top) >> unused;

  char text[64], *end = text + sizeof text, *first = end, style = how.letter | 32;
  int digit_bits = style == 'x' || style == 'p' ? 4 : style == 'o' ? 3 : style == 'b' ? 1 : 0;
  const char *digits = how.letter == 'X' ? "0123456789ABCDEF" : "0123456789abcdef";
  if (digit_bits)
    for (unsigned long rest = magnitude; rest; rest >>= digit_bits)
      *--first = digits[rest & ((1 << digit_bits) - 1)];
  else
    for (unsigned long rest = magnitude; rest; rest /= 10)
      *--first = '0' + rest % 10;

  char prefix[4] = {is_signed || style == 'p' ? *sign_of(&how, is_negative) : 0};
  if (style == 'p' || (how.alternate && magnitude && (style == 'x' || style == 'b')))
    strcat(prefix, (char[]){'0', style == 'p' ? 'x' : how.letter, 0});
  long zeros = (how.precision < 0 ? 1 : how.precision) - (end - first);
  if (zeros <= 0)
    zeros = how.alternate && style == 'o';
  how.zeros &= how.precision < 0;
  long after = __rove_open_field(sink, &how, prefix, zeros + (end - first));
  __rove_repeat(sink, '0', zeros);
  __rove_put(sink, first, end - first);
  __rove_repeat(sink, ' ', after);
}

static void put_error(struct sink *sink, struct conversion how, int error) {
  const char *text = how.alternate ? strerrorname_np(error) : strerror(error);
  how.letter = 'd', how.length = INT;
  if (text)
    put_string(sink, &how, text);
  else
    put_integer(sink, how, error);
}

/* A conversion that means nothing is printed, with its flags in a fixed order and without its length. */
static void put_unknown(struct sink *sink, const struct conversion *how) {
  const struct conversion plain = {.letter = 'd', .length = INT, .precision = -1};
  __rove_put(sink, "%", 1);
  __rove_put(sink, "#", how->alternate);
  __rove_put(sink, "'", how->groups);
  __rove_put(sink, how->plus ? "+" : " ", how->plus || how->space);
  __rove_put(sink, how->left ? "-" : "0", how->left || how->zeros);
  __rove_put(sink, "I", how->local_digits);
  if (how->width)
    put_integer(sink, plain, how->width);
  if (how->precision >= 0) {
    __rove_put(sink, ".", 1);
    put_integer(sink, plain, how->precision);
  }
  __rove_put(sink, &how->letter, 1);
}

static void store_count(const struct conversion *how, void *place, long count) {
  memcpy(place, &count, how->length >= LONG ? sizeof count : 1 << how->length);
}

/* Gives -1 for a number that is too large. */
static int read_number(const char **text) {
  long number = 0;
  for (; isdigit(**text); ++*text)
    if (number <= INT_MAX)
      number = number * 10 + (**text - '0');
  return number <= INT_MAX ? number : -1;
}

static int read_position(const char **text) {
  const char *after = *text;
  int position = read_number(&after);
  if (position <= 0 || *after != '$')
    return 0;
  *text = after + 1;
  return position;
}

/* Reads a width or a precision. Returns false if it is too large. */
static bool read_amount(const char **text, int *amount, int *position) {
  if (**text != '*')
    return (*amount = read_number(text)) >= 0;
  ++*text;
  *position = read_position(text);
  return true;
}

static bool read_flag(char letter, struct conversion *how) {
  switch (letter) {
  case '-': return how->left = true;
  case '+': return how->plus = true;
  case ' ': return how->space = true;
  case '#': return how->alternate = true;
  case '0': return how->zeros = true;
  case '\'': return how->groups = true;
  case 'I': return how->local_digits = true;
  default: return false;
  }
}

static enum length read_length(const char **text) {
  switch (*(*text)++) {
  case 'h': return **text == 'h' ? ++*text, CHAR : SHORT;
  case 'l': return **text == 'l' ? ++*text, LONGEST : LONG;
  case 'L': case 'q': return LONGEST;
  case 'j': case 'z': case 'Z': case 't': return LONG;
  default: return --*text, INT;
  }
}

/* Reads what follows a `%`. Returns where that ends, or sets errno and returns null. */
static const char *read_conversion(const char *text, struct conversion *how) {
  *how = (struct conversion){.precision = -1, .width_position = LITERAL, .precision_position = LITERAL};
  how->position = read_position(&text);
  while (read_flag(*text, how))
    text++;
  bool fits = read_amount(&text, &how->width, &how->width_position);
  if (*text == '.') {
    text++;
    fits &= read_amount(&text, &how->precision, &how->precision_position);
  }
  how->length = read_length(&text);
  how->letter = *text;
  if (fits && *text)
    return text + 1;
  errno = fits ? EINVAL : EOVERFLOW;
  return NULL;
}

static enum type type_of(const struct conversion *how) {
  switch (how->letter) {
  case 'd': case 'i': case 'u': case 'o': case 'x': case 'X': case 'b': case 'B':
    return how->length >= LONG ? LONG_TYPE : INT_TYPE;
  case 'a': case 'A': case 'e' ... 'g': case 'E' ... 'G':
    return how->length == LONGEST ? LONG_DOUBLE_TYPE : DOUBLE_TYPE;
  case 'c': case 'C': return INT_TYPE;
  case 's': case 'S': case 'p': case 'n': return LONG_TYPE;
  default: return NO_TYPE;
  }
}

static union argument take(struct arguments *arguments, int position, enum type type) {
  if (type == NO_TYPE)
    return (union argument){0};
  if (arguments->numbered)
    return arguments->numbered[position ? position - 1 : arguments->taken++];
  switch (type) {
  case DOUBLE_TYPE: return (union argument){.real = va_arg(arguments->list, double)};
  case LONG_DOUBLE_TYPE: return (union argument){.long_real = va_arg(arguments->list, long double)};
  case LONG_TYPE: return (union argument){va_arg(arguments->list, long)};
  default: return (union argument){va_arg(arguments->list, int)};
  }
}

static void convert(struct sink *sink, struct conversion *how, struct arguments *arguments, int error) {
  if (how->width_position != LITERAL) {
    int width = take(arguments, how->width_position, INT_TYPE).integer;
    how->left |= width < 0;
    how->width = width >= 0 ? width : width == INT_MIN ? INT_MAX : -width;
  }
  if (how->precision_position != LITERAL)
    how->precision = take(arguments, how->precision_position, INT_TYPE).integer;
  enum type type = type_of(how);
  union argument value = take(arguments, how->position, type);
  bool is_wide = how->length >= LONG || how->letter < 'a';
  switch (how->letter) {
  case '%': return __rove_put(sink, "%", 1);
  case 'm': return put_error(sink, *how, error);
  case 'n': return store_count(how, value.pointer, sink->total);
  case 'c': case 'C':
    return is_wide ? put_wide_character(sink, how, value.integer) : put_bytes(sink, *how, &(char){value.integer}, 1);
  case 's': case 'S':
    return is_wide && value.pointer ? put_wide_string(sink, *how, value.pointer) : put_string(sink, how, value.pointer);
  case 'p':
    how->length = LONG;
    return value.pointer ? put_integer(sink, *how, value.integer) : put_bytes(sink, *how, "(nil)", 5);
  }
  switch (type) {
  case NO_TYPE: return put_unknown(sink, how);
  case DOUBLE_TYPE: return __rove_put_double(sink, how, value.real);
  case LONG_DOUBLE_TYPE: return __rove_put_long_double(sink, how, &value.long_real);
  default: return put_integer(sink, *how, value.integer);
  }
}

static void put_all(struct sink *sink, const char *format, struct arguments *arguments) {
  int error = errno;
  while (!sink->has_failed) {
    const char *mark = strchrnul(format, '%');
    __rove_put(sink, format, mark - format);
    if (!*mark)
      return;
    struct conversion how;
    if ((format = read_conversion(mark + 1, &how)))
      convert(sink, &how, arguments, error);
    else
      sink->has_failed = true;
  }
}

/* Returns the number of arguments that `format` has, and notes their types unless `types` is null. */
static int survey(const char *format, char *types) {
  int count = 0, taken = 0;
  struct conversion how;
  while ((format = strchr(format, '%')) && (format = read_conversion(format + 1, &how))) {
    enum type type = type_of(&how);
    int positions[] = {how.width_position, how.precision_position, type == NO_TYPE ? LITERAL : how.position};
    for (int i = 0; i < 3; i++) {
      int position = positions[i] ? positions[i] : ++taken;
      if (position > count)
        count = position;
      if (types && position != LITERAL)
        types[position - 1] = i < 2 ? INT_TYPE : type;
    }
  }
  return count;
}

static void put_numbered(struct sink *sink, const char *format, struct arguments *arguments) {
  int count = survey(format, NULL);
  if (count > NUMBERED_ARGUMENTS) {
    errno = EOVERFLOW;
    sink->has_failed = true;
    return;
  }
  char types[count + 1];
  union argument values[count + 1];
  memset(types, INT_TYPE, count);
  survey(format, types);
  for (int i = 0; i < count; i++)
    values[i] = take(arguments, 0, types[i]);
  arguments->numbered = values;
  put_all(sink, format, arguments);
}

static void print(struct sink *sink, const char *format, va_list list) {
  struct arguments arguments = {.numbered = NULL};
  va_copy(arguments.list, list);
  (strchr(format, '$') ? put_numbered : put_all)(sink, format, &arguments);
  va_end(arguments.list);
}

static int result_of(const struct sink *sink) {
  if (sink->total > INT_MAX)
    errno = EOVERFLOW;
  return sink->has_failed || sink->total > INT_MAX ? -1 : (int)sink->total;
}

weak int vfprintf(FILE *restrict stream, const char *restrict format, va_list list) {
  char buffer[PRINTED_AT_ONCE];
  struct sink sink = {buffer, buffer, buffer + sizeof buffer, stream};
  FLOCK(stream);
  if (!stream->wend && __towrite(stream)) {
    errno = EBADF;
    sink.has_failed = true;
  } else {
    print(&sink, format, list);
    if (sink.next != buffer)
      flush(&sink);
  }
  FUNLOCK(stream);
  return result_of(&sink);
}

static int print_into(char *text, size_t size, const char *format, va_list list) {
  struct sink sink = {text, text, size ? text + (size > INT_MAX ? INT_MAX : size - 1) : text};
  print(&sink, format, list);
  if (size)
    *sink.next = 0;
  return result_of(&sink);
}

weak int vsprintf(char *restrict text, const char *restrict format, va_list list) {
  return print_into(text, SIZE_MAX, format, list);
}

weak int vsnprintf(char *restrict text, size_t size, const char *restrict format, va_list list) {
  if (size)
    *text = 0;
  return print_into(text, size, format, list);
}
