/* Prints every NaN without a sign. The processor chooses the sign of a NaN that it computes, so
 * 0.0 / 0.0 would be `-nan` on x86-64 and `nan` on aarch64. All of printf's kin, and C++'s streams,
 * end in vfprintf. */
#include <math.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>

int __real_vfprintf(FILE *stream, const char *format, va_list arguments);

enum type { NONE, WORD, LONG_LONG, DOUBLE, LONG_DOUBLE };

/* The C library knows `%1$` to `%9$`. */
enum { POSITIONS = 9 };

struct arguments {
  /* On this target a va_list points into the caller's array of them, where each is aligned to its size. */
  char *next;
  /* Numbered ones can be found only once the whole format has been read. */
  char numbered[POSITIONS + 1];
};

static void pass(struct arguments *arguments, enum type type) {
  static const char sizes[] = {[WORD] = 4, [LONG_LONG] = 8, [DOUBLE] = 8, [LONG_DOUBLE] = 16};
  void *argument = __builtin_align_up(arguments->next, sizes[type]);
  arguments->next = (char *)argument + sizes[type];
  if (type == DOUBLE && isnan(*(double *)argument))
    *(double *)argument = NAN;
  else if (type == LONG_DOUBLE && isnan(*(long double *)argument))
    *(long double *)argument = NAN;
}

static void take(struct arguments *arguments, int position, enum type type) {
  if (position)
    arguments->numbered[position - 1] = type;
  else
    pass(arguments, type);
}

/* The `n$` at `text`, or 0. */
static int position_at(const char *text) { return *text > '0' && *text <= '9' && text[1] == '$' ? *text - '0' : 0; }

/* Takes the arguments of the conversion that begins after a `%`, and returns where it ends. */
static const char *convert(struct arguments *arguments, const char *text) {
  int position = position_at(text), longs = 0;
  for (;; text++)
    switch (*text) {
    case '0' ... '9': case '$': case '.': case '-': case '+': case ' ': case '#': case '\'': case 'h': case 'z': case 't':
      break;
    case '*': take(arguments, position_at(text + 1), WORD); break;
    case 'l': longs++; break;
    case 'j': case 'L': longs = 2; break;
    case 'a': case 'A': case 'e' ... 'g': case 'E' ... 'G':
      take(arguments, position, longs == 2 ? LONG_DOUBLE : DOUBLE);
      return text + 1;
    case '\0': return text;
    case '%': case 'm': return text + 1;
    default:
      take(arguments, position, longs == 2 ? LONG_LONG : WORD);
      return text + 1;
    }
}

int __wrap_vfprintf(FILE *stream, const char *format, va_list list) {
  struct arguments arguments = {.next = (char *)list};
  for (const char *text = format; *text;)
    text = *text == '%' ? convert(&arguments, text + 1) : text + 1;
  for (const char *type = arguments.numbered; *type != NONE; type++)
    pass(&arguments, *type);
  return __real_vfprintf(stream, format, list);
}
