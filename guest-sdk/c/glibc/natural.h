/* Natural numbers of any size, as far as exact conversion between binary and decimal needs them. */
#pragma once
#include <fenv.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

typedef unsigned __int128 uint128;

/* The lowest limb comes first, and the highest is not zero. The caller provides enough room. */
struct natural {
  uint32_t *limbs;
  int count;
};

/* The highest powers of 5 and of 10 that fit a limb. */
enum { LIMB_FIVES = 13, LIMB_DIGITS = 9, LIMB_TENS = 1000000000 };

static inline int bit_length(uint128 value) {
  uint64_t high = value >> 64, low = value;
  return high ? 128 - __builtin_clzll(high) : low ? 64 - __builtin_clzll(low) : 0;
}

static inline int natural_bits(const struct natural *n) {
  return n->count ? 32 * n->count - __builtin_clz(n->limbs[n->count - 1]) : 0;
}

static inline void natural_trim(struct natural *n) {
  while (n->count && !n->limbs[n->count - 1])
    n->count--;
}

static inline void natural_multiply_add(struct natural *n, uint32_t factor, uint32_t addend) {
  uint64_t carry = addend;
  for (int i = 0; i < n->count; i++, carry >>= 32)
    n->limbs[i] = carry += (uint64_t)n->limbs[i] * factor;
  if (carry)
    n->limbs[n->count++] = carry;
}

/* Returns the remainder. */
static inline uint32_t natural_divide(struct natural *n, uint32_t divisor) {
  uint64_t rest = 0;
  for (int i = n->count; i--; rest %= divisor) {
    rest = rest << 32 | n->limbs[i];
    n->limbs[i] = rest / divisor;
  }
  natural_trim(n);
  return rest;
}

/* Multiplies by 5^power, and rounds down. Returns whether that lost anything. */
static inline bool natural_scale_by_five(struct natural *n, int power) {
  static const uint32_t powers[LIMB_FIVES + 1] = {
      1, 5, 25, 125, 625, 3125, 15625, 78125, 390625, 1953125, 9765625, 48828125, 244140625, 1220703125};
  bool is_inexact = false;
  for (int left = power < 0 ? -power : power; left > 0; left -= LIMB_FIVES) {
    uint32_t step = powers[left < LIMB_FIVES ? left : LIMB_FIVES];
    if (power > 0)
      natural_multiply_add(n, step, 0);
    else
      is_inexact |= natural_divide(n, step) != 0;
  }
  return is_inexact;
}

/* Multiplies by 2^power, and rounds down. Returns whether that lost anything. */
static inline bool natural_scale_by_two(struct natural *n, int power) {
  if (!n->count)
    return false;
  /* A shift to the right is a short one to the left, after which whole limbs are dropped. */
  natural_multiply_add(n, 1u << (power & 31), 0);
  int limbs = power >> 5;
  if (limbs >= 0) {
    for (int i = n->count += limbs; i--;)
      n->limbs[i] = i < limbs ? 0 : n->limbs[i - limbs];
    return false;
  }
  int dropped = -limbs < n->count ? -limbs : n->count;
  uint32_t lost = 0;
  for (int i = 0; i < dropped; i++)
    lost |= n->limbs[i];
  n->count -= dropped;
  for (int i = 0; i < n->count; i++)
    n->limbs[i] = n->limbs[i + dropped];
  return lost;
}

/* Whether the current rounding mode makes a number larger in magnitude when it is cut. `is_odd` describes the last
 * digit that is kept. What is cut off `has_half` a unit, and `has_more` than that half or than nothing. */
static inline bool rounds_away(bool is_negative, bool is_odd, bool has_half, bool has_more) {
  if (!has_half && !has_more)
    return false;
  int mode = fegetround();
  if (mode == FE_TONEAREST)
    return has_half && (has_more || is_odd);
  return mode == (is_negative ? FE_DOWNWARD : FE_UPWARD);
}
