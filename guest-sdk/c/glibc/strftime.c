/* strftime with GNU's conversions, flags and widths, in the C locale. */
#include <ctype.h>
#include <langinfo.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

#include "calendar.h"

/* It counts on after the room has run out. */
struct output {
  char *text;
  size_t room, length;
};

struct conversion {
  char padding; /* One of `_-0`, or 0 for the conversion's own. */
  bool upper, swaps_case;
  int width;
  char modifier, letter;
};

static void format(struct output *out, const char *pattern, const struct tm *time);

static void repeat(struct output *out, char byte, long count) {
  if (count > 0 && out->length + count < out->room)
    memset(out->text + out->length, byte, count);
  out->length += count > 0 ? count : 0;
}

static void put_text(struct output *out, const struct conversion *how, const char *text, long length, bool lower) {
  repeat(out, how->padding == '0' ? '0' : ' ', how->width - length);
  for (long i = 0; i < length; i++)
    repeat(out, lower ? tolower(text[i]) : how->upper ? toupper(text[i]) : text[i], 1);
}

static void put_name(struct output *out, struct conversion how, nl_item first, unsigned index, unsigned count) {
  const char *name = index < count ? nl_langinfo(first + index) : "?";
  how.upper |= how.swaps_case;
  put_text(out, &how, name, strlen(name), false);
}

static void put_lowered(struct output *out, const struct conversion *how, const char *text) {
  put_text(out, how, text, strlen(text), how->swaps_case || how->letter == 'P');
}

static void put_number(struct output *out, const struct conversion *how, long number, int digits, char own_padding) {
  char text[24], padding = how->padding ? how->padding : own_padding;
  int length = snprintf(text, sizeof text, "%ld", number);
  int width = padding == '-' || how->width > digits ? how->width : digits;
  bool sign_leads = padding == '0' && number < 0;
  repeat(out, '-', sign_leads);
  put_text(out, &(struct conversion){padding, .width = width - sign_leads}, text + sign_leads, length - sign_leads,
           false);
}

static void put_composite(struct output *out, const struct conversion *how, const char *pattern,
                          const struct tm *time) {
  char text[128];
  struct output inner = {text, sizeof text};
  format(&inner, pattern, time);
  put_text(out, how, text, inner.length, false);
}

static void put_offset(struct output *out, const struct conversion *how, const struct tm *time) {
  if (time->tm_isdst < 0)
    return;
  long minutes = labs(time->tm_gmtoff) / MINUTE;
  put_text(out, how, time->tm_gmtoff < 0 ? "-" : "+", 1, false);
  put_number(out, how, minutes / 60 * 100 + minutes % 60, 4, '0');
}

static const char *zone_of(const struct tm *time) {
  if (time->tm_zone && *time->tm_zone)
    return time->tm_zone;
  tzset();
  return time->tm_isdst < 0 ? "" : time->tm_isdst < 2 ? tzname[time->tm_isdst] : "?";
}

/* A week of ISO 8601 belongs to the year that has its Thursday. */
static int iso_week(const struct tm *time, long *year) {
  long thursday = time->tm_yday - modulo(time->tm_wday - 1, 7) + 3;
  *year = time->tm_year + 1900L;
  if (thursday < 0)
    thursday += 365 + is_leap(--*year);
  else if (thursday >= 365 + is_leap(*year))
    thursday -= 365 + is_leap((*year)++);
  return thursday / 7 + 1;
}

/* Returns false for a conversion that there is not. */
static bool convert(struct output *out, const struct conversion *how, const struct tm *time) {
  const char *modifiable = how->modifier == 'E' ? "cCnpPrRstTuxXyYzZ%" : "bBCdegGhHIjklmMnpPrRsStTuUVwWyzZ%";
  if (!how->letter || (how->modifier && !strchr(modifiable, how->letter)))
    return false;
  long year = time->tm_year + 1900L, iso_year;
  int hour = time->tm_hour > 12 ? time->tm_hour - 12 : time->tm_hour ? time->tm_hour : 12;
  int week = iso_week(time, &iso_year);
  switch (how->letter) {
  case 'a': put_name(out, *how, ABDAY_1, time->tm_wday, 7); break;
  case 'A': put_name(out, *how, DAY_1, time->tm_wday, 7); break;
  case 'b': case 'h': put_name(out, *how, ABMON_1, time->tm_mon, 12); break;
  case 'B': put_name(out, *how, MON_1, time->tm_mon, 12); break;
  case 'c': put_composite(out, how, "%a %b %e %H:%M:%S %Y", time); break;
  case 'C': put_number(out, how, (year - modulo(year, 100)) / 100, 1, '0'); break;
  case 'd': put_number(out, how, time->tm_mday, 2, '0'); break;
  case 'D': case 'x': put_composite(out, how, "%m/%d/%y", time); break;
  case 'e': put_number(out, how, time->tm_mday, 2, '_'); break;
  case 'F': put_composite(out, how, "%Y-%m-%d", time); break;
  case 'g': put_number(out, how, modulo(iso_year, 100), 2, '0'); break;
  case 'G': put_number(out, how, iso_year, 1, '0'); break;
  case 'H': put_number(out, how, time->tm_hour, 2, '0'); break;
  case 'I': put_number(out, how, hour, 2, '0'); break;
  case 'j': put_number(out, how, time->tm_yday + 1L, 3, '0'); break;
  case 'k': put_number(out, how, time->tm_hour, 2, '_'); break;
  case 'l': put_number(out, how, hour, 2, '_'); break;
  case 'm': put_number(out, how, time->tm_mon + 1L, 2, '0'); break;
  case 'M': put_number(out, how, time->tm_min, 2, '0'); break;
  case 'n': put_text(out, how, "\n", 1, false); break;
  case 'p': case 'P': put_lowered(out, how, time->tm_hour > 11 ? "PM" : "AM"); break;
  case 'r': put_composite(out, how, "%I:%M:%S %p", time); break;
  case 'R': put_composite(out, how, "%H:%M", time); break;
  case 's': put_number(out, how, mktime((struct tm[]){*time}), 1, '_'); break;
  case 'S': put_number(out, how, time->tm_sec, 2, '0'); break;
  case 't': put_text(out, how, "\t", 1, false); break;
  case 'T': case 'X': put_composite(out, how, "%H:%M:%S", time); break;
  case 'u': put_number(out, how, modulo(time->tm_wday - 1, 7) + 1, 1, '0'); break;
  case 'U': put_number(out, how, (time->tm_yday - time->tm_wday + 7) / 7, 2, '0'); break;
  case 'V': put_number(out, how, week, 2, '0'); break;
  case 'w': put_number(out, how, time->tm_wday, 1, '0'); break;
  case 'W': put_number(out, how, (time->tm_yday - modulo(time->tm_wday - 1, 7) + 7) / 7, 2, '0'); break;
  case 'y': put_number(out, how, modulo(year, 100), 2, '0'); break;
  case 'Y': put_number(out, how, year, 1, '0'); break;
  case 'z': put_offset(out, how, time); break;
  case 'Z': put_lowered(out, how, zone_of(time)); break;
  case '%': put_text(out, how, "%", 1, false); break;
  default: return false;
  }
  return true;
}

static void format(struct output *out, const char *pattern, const struct tm *time) {
  while (*pattern) {
    const char *start = pattern++;
    struct conversion how = {0};
    if (*start == '%') {
      for (; *pattern && strchr("_-0^#", *pattern); pattern++) {
        how.upper |= *pattern == '^';
        how.swaps_case |= *pattern == '#';
        if (strchr("_-0", *pattern))
          how.padding = *pattern;
      }
      for (; isdigit(*pattern); pattern++)
        how.width = how.width < INT_MAX / 10 ? how.width * 10 + (*pattern - '0') : INT_MAX;
      how.modifier = *pattern == 'E' || *pattern == 'O' ? *pattern++ : 0;
      how.letter = *pattern ? *pattern++ : 0;
    }
    if (!convert(out, &how, time))
      put_text(out, &how, start, pattern - start, false);
  }
}

weak size_t strftime(char *restrict text, size_t room, const char *restrict pattern, const struct tm *restrict time) {
  struct output out = {text, room};
  format(&out, pattern, time);
  if (out.length >= room)
    return 0;
  text[out.length] = 0;
  return out.length;
}

weak size_t strftime_l(char *restrict text, size_t room, const char *restrict pattern, const struct tm *restrict time,
                       locale_t locale) {
  return strftime(text, room, pattern, time);
}

/* Conversions are in ASCII, so each stretch of that is formatted as bytes, and all else is copied. */
weak size_t wcsftime(wchar_t *restrict text, size_t room, const wchar_t *restrict pattern,
                     const struct tm *restrict time) {
  size_t length = 0;
  char narrow[wcslen(pattern) + 1];
  for (;; text[length++] = *pattern++) {
    size_t count = 0;
    while (*pattern > 0 && *pattern < 128)
      narrow[count++] = *pattern++;
    narrow[count] = 0;
    struct output out = {(char *)(text + length), room - length};
    format(&out, narrow, time);
    if (out.length >= out.room)
      return 0;
    for (size_t i = out.length; i--;)
      text[length + i] = (unsigned char)out.text[i];
    text[length += out.length] = 0;
    if (!*pattern)
      return length;
  }
}

weak size_t wcsftime_l(wchar_t *restrict text, size_t room, const wchar_t *restrict pattern,
                       const struct tm *restrict time, locale_t locale) {
  return wcsftime(text, room, pattern, time);
}
