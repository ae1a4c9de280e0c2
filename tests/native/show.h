/* What the programs share. */
#include <errno.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))

/* Each prints an expression, its value, and the errno that it leaves. */
#define SHOW(...) SHOW_AS(long, "%ld", #__VA_ARGS__, __VA_ARGS__)
#define SHOW_TEXT(...) SHOW_AS(const char *, "%s", #__VA_ARGS__, __VA_ARGS__)
#define SHOW_REAL(...) SHOW_AS(double, "%a", #__VA_ARGS__, __VA_ARGS__)
#define SHOW_AS(type, format, text, ...)                         \
  do {                                                           \
    errno = 0;                                                   \
    type shown = (type)(__VA_ARGS__);                            \
    printf("%s = " format ", errno %d\n", text, shown, errno);   \
  } while (0)

/* The same numbers with any C library. */
static inline uint64_t draw(void) {
  static uint64_t state;
  uint64_t bits = state += 0x9e3779b97f4a7c15;
  bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
  return bits ^ bits >> 31;
}

static inline int below(int bound) { return (int)(draw() % bound); }

#define PICK(array) (array)[below(COUNT(array))]

/* Appends up to `most` of an array's strings, chosen at random. */
#define APPEND_SOME(text, array, most) \
  for (int left = below((most) + 1); left; left--) strcat(text, PICK(array))
