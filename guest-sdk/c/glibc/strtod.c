/* strtod and its kin: correctly rounded in the current mode, with glibc's errno, and in integers only. */
#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <strings.h>

#include "natural.h"

/* An IEEE format. Decimal digits after the first `deciding_digits` matter only if one is not zero. */
struct format {
  int fraction_bits, exponent_bits, deciding_digits;
};

static const struct format SINGLE = {23, 8, 120}, DOUBLE = {52, 11, 780}, QUADRUPLE = {112, 15, 11600};

/* Larger exponents in the text are read as about this, which no number of digits can offset. */
static const long HUGE_EXPONENT = 1L << 50;

/* mantissa × 2^exponent, and a little more if `is_inexact`. */
struct binary {
  uint128 mantissa;
  long exponent;
  bool is_inexact;
};

/* The digits of a number from the first that is not zero. The point may be among them, and is not counted. */
struct digits {
  const char *first;
  long count;
  long after_point;
};

static int highest_exponent(struct format format) { return (1 << format.exponent_bits) - 1; }

static uint128 infinity(struct format format) { return (uint128)highest_exponent(format) << format.fraction_bits; }

/* Drops the lowest `cut` bits, and rounds. */
static uint128 shorten(struct binary value, long cut, bool is_negative, bool *is_inexact) {
  uint128 half = (uint128)1 << (cut < 128 ? cut - 1 : 127), kept = cut < 128 ? value.mantissa >> cut : 0;
  bool has_half = value.mantissa & half, has_more = value.is_inexact || value.mantissa & (half - 1);
  *is_inexact = has_half || has_more;
  return kept + rounds_away(is_negative, kept & 1, has_half, has_more);
}

/* The mantissa has between 1 and 126 bits. */
static uint128 encode(struct binary value, struct format format, bool is_negative) {
  int shift = 126 - bit_length(value.mantissa), cut = 125 - format.fraction_bits;
  value.mantissa <<= shift;
  long biased = value.exponent - shift + 125 + highest_exponent(format) / 2;
  bool is_inexact;
  uint128 rounded = shorten(value, cut, is_negative, &is_inexact);
  long rounded_biased = biased + (long)(rounded >> (format.fraction_bits + 1));
  if (rounded_biased >= highest_exponent(format)) {
    errno = ERANGE;
    return infinity(format) - !rounds_away(is_negative, true, true, true);
  }
  if (biased > 0)
    return ((uint128)(biased - 1) << format.fraction_bits) + rounded;
  /* As on x86-64, a number is tiny if it still is after rounding to the full precision. */
  rounded = shorten(value, cut + 1 - biased, is_negative, &is_inexact);
  if (is_inexact && rounded_biased <= 0)
    errno = ERANGE;
  return rounded;
}

static int value_of(char digit) { return isdigit(digit) ? digit - '0' : (digit | 32) - 'a' + 10; }

static int next_digit(struct digits *digits) {
  digits->first += *digits->first == '.';
  digits->count--;
  return value_of(*digits->first++);
}

static bool has_more(struct digits digits) {
  while (digits.count)
    if (next_digit(&digits))
      return true;
  return false;
}

static struct binary from_hexadecimal(struct digits digits, long exponent) {
  uint128 mantissa = 0;
  while (digits.count && !(mantissa >> 120))
    mantissa = mantissa << 4 | next_digit(&digits);
  return (struct binary){mantissa, exponent + 4 * (digits.count - digits.after_point), has_more(digits)};
}

static struct binary from_decimal(struct digits digits, long exponent, struct format format) {
  long magnitude = exponent + digits.count - digits.after_point;
  if (labs(magnitude) > (highest_exponent(format) / 2 + format.fraction_bits) / 3 + 2)
    return (struct binary){1, 4 * magnitude, true};

  int used = digits.count < format.deciding_digits ? digits.count : format.deciding_digits;
  int power = magnitude - used, wanted_bits = format.fraction_bits + 3;
  uint32_t limbs[(4 * used + 3 * abs(power) + wanted_bits) / 32 + 3];
  struct natural number = {limbs};
  while (used) {
    uint32_t group = 0, scale = 1;
    for (; used && scale < LIMB_TENS; used--, scale *= 10)
      group = group * 10 + next_digit(&digits);
    natural_multiply_add(&number, scale, group);
  }

  /* A division by 5 takes less than 7/3 bits away, and enough must remain for rounding. */
  int raised = wanted_bits - natural_bits(&number) + (power < 0 ? -power * 7 / 3 + 1 : 0);
  if (raised < 0)
    raised = 0;
  natural_scale_by_two(&number, raised);
  bool is_inexact = natural_scale_by_five(&number, power) || has_more(digits);
  int lowered = natural_bits(&number) - wanted_bits;
  is_inexact |= natural_scale_by_two(&number, -lowered);
  uint128 mantissa = 0;
  while (number.count)
    mantissa = mantissa << 32 | limbs[--number.count];
  return (struct binary){mantissa, power - raised + lowered, is_inexact};
}

/* Returns where the digits end, or null if there are none. */
static const char *read_digits(const char *text, bool is_hexadecimal, struct digits *digits) {
  const char *start = text, *point = NULL;
  *digits = (struct digits){0};
  for (;; text++) {
    if (*text == '.' && !point) {
      point = text;
    } else if (!(is_hexadecimal ? isxdigit(*text) : isdigit(*text))) {
      break;
    } else if (digits->count || *text != '0') {
      if (!digits->count++)
        digits->first = text;
    }
  }
  digits->after_point = point ? text - point - 1 : 0;
  return text - start > (point != NULL) ? text : NULL;
}

static long read_exponent(const char **text, char letter) {
  if ((**text | 32) != letter)
    return 0;
  char sign = (*text)[1];
  const char *digit = *text + 1 + (sign == '+' || sign == '-');
  long exponent = 0;
  for (; isdigit(*digit); *text = ++digit)
    if (exponent < HUGE_EXPONENT)
      exponent = exponent * 10 + (*digit - '0');
  return sign == '-' ? -exponent : exponent;
}

/* Reads what may follow `nan`. A number in parentheses becomes the payload. */
static uint128 read_nan(const char **text, struct format format) {
  uint128 quiet = (uint128)1 << (format.fraction_bits - 1), payload = 0;
  if (**text == '(') {
    const char *close = *text + 1;
    while (isalnum(*close) || *close == '_')
      close++;
    if (*close == ')') {
      char *end;
      payload = strtoul(*text + 1, &end, 0);
      payload = end == close ? payload & (quiet - 1) : 0;
      *text = close + 1;
    }
  }
  return infinity(format) | quiet | payload;
}

/* Reads a number that has no sign. Sets `text` to where that ends, or to null if there is none. */
static uint128 read_magnitude(const char **text, struct format format, bool is_negative) {
  const char *start = *text;
  struct digits digits;
  bool is_hexadecimal = start[0] == '0' && (start[1] | 32) == 'x' && (*text = read_digits(start + 2, true, &digits));
  if (is_hexadecimal || (*text = read_digits(start, false, &digits))) {
    long exponent = read_exponent(text, is_hexadecimal ? 'p' : 'e');
    if (!digits.count)
      return 0;
    return encode(is_hexadecimal ? from_hexadecimal(digits, exponent) : from_decimal(digits, exponent, format), format,
                  is_negative);
  }
  if (!strncasecmp(start, "inf", 3)) {
    *text = start + (strncasecmp(start, "infinity", 8) ? 3 : 8);
    return infinity(format);
  }
  if (!strncasecmp(start, "nan", 3)) {
    *text = start + 3;
    return read_nan(text, format);
  }
  return 0;
}

static uint128 read_bits(const char *start, char **end, struct format format) {
  const char *text = start;
  while (isspace(*text))
    text++;
  bool is_negative = *text == '-';
  text += is_negative || *text == '+';
  uint128 bits = read_magnitude(&text, format, is_negative);
  if (end)
    *end = (char *)(text ? text : start);
  return bits | (uint128)(text && is_negative) << (format.fraction_bits + format.exponent_bits);
}

union number {
  uint128 bits;
  float single;
  double twice;
  long double quadruple;
};

weak float strtof(const char *restrict text, char **restrict end) {
  return (union number){read_bits(text, end, SINGLE)}.single;
}

weak double strtod(const char *restrict text, char **restrict end) {
  return (union number){read_bits(text, end, DOUBLE)}.twice;
}

weak long double strtold(const char *restrict text, char **restrict end) {
  return (union number){read_bits(text, end, QUADRUPLE)}.quadruple;
}
