/* printf's conversions of floating-point numbers. They are exact, and use only integers: `long double` is slow. */
#include <stdlib.h>

#include "natural.h"
#include "printf.h"

/* A finite number: mantissa × 2^exponent. */
struct binary {
  uint128 mantissa;
  int exponent;
  bool is_negative;
};

/* 0.DIGITS × 10^point. Every digit after the first `count` is zero. */
struct decimal {
  char *digits;
  int count, point;
};

static bool is_upper(const struct conversion *how) { return how->letter < 'a'; }

/* Writes a letter, a sign and at least `least` digits so that they end at `end`. Returns where they start. */
static char *spell_exponent(char *end, char letter, int exponent, int least) {
  for (int rest = abs(exponent); rest || least > 0; rest /= 10, least--)
    *--end = '0' + rest % 10;
  *--end = exponent < 0 ? '-' : '+';
  *--end = letter;
  return end;
}

/* Puts `count` digits from the one with the index `first`, which may be negative. */
static void put_digits(struct sink *sink, const struct decimal *number, long first, long count) {
  long leading = first >= 0 ? 0 : -first < count ? -first : count;
  first += leading, count -= leading;
  long stored = number->count - first < count ? number->count - first : count;
  __rove_repeat(sink, '0', leading);
  if (stored > 0)
    __rove_put(sink, number->digits + first, stored);
  __rove_repeat(sink, '0', stored > 0 ? count - stored : count);
}

/* Keeps `kept` digits, which may be fewer than none. `has_more` tells of a remainder below all the digits. */
static void round_decimal(struct decimal *number, long kept, bool is_negative, bool has_more) {
  if (kept < number->count) {
    int next = kept < 0 ? 0 : number->digits[kept] - '0';
    for (long i = kept < 0 ? 0 : kept + 1; i < number->count; i++)
      has_more |= number->digits[i] != '0';
    bool is_odd = kept > 0 && number->digits[kept - 1] & 1;
    number->count = kept < 0 ? 0 : kept;
    if (rounds_away(is_negative, is_odd, next >= 5, has_more || next % 5)) {
      while (number->count && number->digits[number->count - 1] == '9')
        number->count--;
      if (number->count)
        number->digits[number->count - 1]++;
      else
        *number = (struct decimal){"1", 1, number->point + 1 - (kept < 0 ? kept : 0)};
    }
  }
  while (number->count && number->digits[number->count - 1] == '0')
    number->count--;
  if (!number->count)
    number->point = 1;
}

static void lay_out(struct sink *sink, const struct conversion *how, bool is_negative, const struct decimal *number,
                    long precision, bool has_exponent) {
  char room[8], *end = room + sizeof room;
  char *exponent = has_exponent ? spell_exponent(end, is_upper(how) ? 'E' : 'e', number->point - 1, 2) : end;
  long point = has_exponent ? 1 : number->point, whole = point > 0 ? point : 1;
  bool has_point = precision || how->alternate;
  long after =
      __rove_open_field(sink, how, sign_of(how, is_negative), whole + has_point + precision + (end - exponent));
  put_digits(sink, number, point - whole, whole);
  __rove_put(sink, ".", has_point);
  put_digits(sink, number, point, precision);
  __rove_put(sink, exponent, end - exponent);
  __rove_repeat(sink, ' ', after);
}

static void put_decimal(struct sink *sink, const struct conversion *how, struct binary value) {
  char style = how->letter | 32;
  long precision = how->precision < 0 ? 6 : how->precision;
  long significant = style == 'e' ? precision + 1 : precision ? precision : 1;

  /* The decimals that rounding needs. Beyond -exponent of them, all are zero. The fraction is just below log10(2). */
  int magnitude = bit_length(value.mantissa) + value.exponent;
  long decimals = style == 'f' ? precision + 1 : significant + 1 - ((magnitude - 1) * 78913L >> 18);
  if (decimals > -value.exponent)
    decimals = -value.exponent;
  if (decimals < 0 || !value.mantissa)
    decimals = 0;

  int room = (128 + (value.exponent > 0 ? value.exponent : decimals * 7 / 3)) / 32 + 3;
  uint32_t limbs[room];
  struct natural scaled = {limbs};
  for (uint128 rest = value.mantissa; rest; rest >>= 32)
    limbs[scaled.count++] = rest;
  natural_scale_by_five(&scaled, decimals);
  bool has_more = natural_scale_by_two(&scaled, value.exponent + decimals);

  /* At least one digit is written, so that a number which is too small to have any can still be rounded up. */
  char text[10 * scaled.count + LIMB_DIGITS], *end = text + sizeof text, *first = end;
  do {
    uint32_t group = natural_divide(&scaled, LIMB_TENS);
    for (int i = 0; scaled.count ? i < LIMB_DIGITS : group || !i; i++, group /= 10)
      *--first = '0' + group % 10;
  } while (scaled.count);
  struct decimal number = {first, end - first, end - first - decimals};
  round_decimal(&number, style == 'f' ? number.point + precision : significant, value.is_negative, has_more);

  bool has_exponent = style == 'e';
  if (style == 'g') {
    has_exponent = number.point < -3 || number.point > significant;
    precision = (how->alternate ? significant : number.count) - (has_exponent ? 1 : number.point);
  }
  lay_out(sink, how, value.is_negative, &number, precision < 0 ? 0 : precision, has_exponent);
}

/* The mantissa's lowest `nibbles` digits follow the point, and one more precedes it. */
static void put_hexadecimal(struct sink *sink, const struct conversion *how, struct binary value, int nibbles) {
  uint128 mantissa = value.mantissa;
  int exponent = mantissa ? value.exponent + 4 * nibbles : 0;
  if (how->precision < 0) {
    for (; nibbles && !(mantissa & 15); nibbles--)
      mantissa >>= 4;
  } else if (how->precision < nibbles) {
    int cut = 4 * (nibbles - how->precision);
    uint128 half = (uint128)1 << (cut - 1), kept = mantissa >> cut;
    mantissa = kept + rounds_away(value.is_negative, kept & 1, mantissa & half, mantissa & (half - 1));
    nibbles = how->precision;
    if (mantissa >> 4 * nibbles > 15)
      mantissa >>= 4, exponent += 4;
  }
  const char *digits = is_upper(how) ? "0123456789ABCDEF" : "0123456789abcdef";
  char prefix[4], body[32], room[8], *end = room + sizeof room;
  strcpy(stpcpy(prefix, sign_of(how, value.is_negative)), is_upper(how) ? "0X" : "0x");
  for (int i = nibbles; i > 0; i--, mantissa >>= 4)
    body[i + 1] = digits[mantissa & 15];
  body[0] = digits[mantissa], body[1] = '.';
  long zeros = how->precision > nibbles ? how->precision - nibbles : 0;
  int length = 1 + (nibbles || how->alternate) + nibbles;
  char *tail = spell_exponent(end, is_upper(how) ? 'P' : 'p', exponent, 1);
  long after = __rove_open_field(sink, how, prefix, length + zeros + (end - tail));
  __rove_put(sink, body, length);
  __rove_repeat(sink, '0', zeros);
  __rove_put(sink, tail, end - tail);
  __rove_repeat(sink, ' ', after);
}

/* A NaN has no sign, because the processor chooses that: 0.0 / 0.0 is negative on x86-64, and positive on aarch64. */
static void put_special(struct sink *sink, struct conversion how, bool is_nan, bool is_negative) {
  how.zeros = false;
  long after = __rove_open_field(sink, &how, sign_of(&how, is_negative && !is_nan), 3);
  __rove_put(sink, is_nan ? is_upper(&how) ? "NAN" : "nan" : is_upper(&how) ? "INF" : "inf", 3);
  __rove_repeat(sink, ' ', after);
}

/* `%a` puts `leading_bits` of the mantissa before the point. */
static void put_ieee(struct sink *sink, const struct conversion *how, uint128 bits, int fraction_bits,
                     int exponent_bits, int leading_bits) {
  uint128 unit = (uint128)1 << fraction_bits, fraction = bits & (unit - 1);
  int highest = (1 << exponent_bits) - 1, biased = bits >> fraction_bits & highest;
  struct binary value = {biased ? unit | fraction : fraction, (biased ? biased : 1) - highest / 2 - fraction_bits,
                         bits >> (fraction_bits + exponent_bits)};
  if (biased == highest) {
    put_special(sink, *how, fraction, value.is_negative);
  } else if ((how->letter | 32) == 'a') {
    value.mantissa <<= leading_bits - 1;
    value.exponent -= leading_bits - 1;
    put_hexadecimal(sink, how, value, fraction_bits / 4);
  } else {
    put_decimal(sink, how, value);
  }
}

void __rove_put_double(struct sink *sink, const struct conversion *how, double value) {
  uint64_t bits;
  memcpy(&bits, &value, sizeof bits);
  put_ieee(sink, how, bits, 52, 11, 1);
}

/* Four leading bits give the digits that x86-64 prints for the same number. */
void __rove_put_long_double(struct sink *sink, const struct conversion *how, const long double *value) {
  uint128 bits;
  memcpy(&bits, value, sizeof bits);
  put_ieee(sink, how, bits, 112, 15, 4);
}
