/* strptime with GNU's conversions, in the C locale. It also fills in the fields that follow from those it has read. */
#include <ctype.h>
#include <langinfo.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "calendar.h"

enum { ABSENT = -1 };

struct reading {
  const char *text;
  struct tm *time;
  bool has_weekday, has_day_of_year, has_month, has_day, has_date, has_short_year, has_short_hour, is_afternoon;
  int century, week, first_weekday;
};

static bool read_all(struct reading *in, const char *pattern);

static void skip_space(struct reading *in) {
  while (isspace(*in->text))
    in->text++;
}

/* Takes no digit that must make the number too large, so `%m%d` reads 425 as 25 April. */
static bool read_number(struct reading *in, int least, int most, int digits, int *place, int addend) {
  skip_space(in);
  if (!isdigit(*in->text))
    return false;
  int number = 0;
  do
    number = number * 10 + (*in->text++ - '0');
  while (--digits && number * 10 <= most && isdigit(*in->text));
  if (number >= least && number <= most)
    *place = number + addend;
  return number >= least && number <= most;
}

static bool read_word(struct reading *in, const char *word) {
  bool matches = !strncasecmp(in->text, word, strlen(word));
  in->text += matches ? strlen(word) : 0;
  return matches;
}

static bool read_name(struct reading *in, nl_item full, nl_item brief, int count, int *place) {
  for (int i = 0; i < count; i++)
    if (read_word(in, nl_langinfo(full + i)) || read_word(in, nl_langinfo(brief + i)))
      return *place = i, true;
  return false;
}

static bool read_seconds(struct reading *in) {
  return isdigit(*in->text) && localtime_r(&(time_t){strtol(in->text, (char **)&in->text, 10)}, in->time);
}

static bool read_two_digits(struct reading *in, int *number) {
  if (!isdigit(in->text[0]) || !isdigit(in->text[1]))
    return false;
  *number = (in->text[0] - '0') * 10 + in->text[1] - '0';
  in->text += 2;
  return true;
}

/* Reads Z, ±hh, ±hhmm or ±hh:mm. */
static bool read_offset(struct reading *in) {
  skip_space(in);
  char sign = *in->text++;
  int hours = 0, minutes = 0;
  if (sign != 'Z') {
    if ((sign != '+' && sign != '-') || !read_two_digits(in, &hours))
      return false;
    in->text += in->text[0] == ':' && isdigit(in->text[1]);
    if (isdigit(*in->text) && (!read_two_digits(in, &minutes) || minutes >= 60))
      return false;
  }
  in->time->tm_gmtoff = (sign == '-' ? -1 : 1) * (hours * HOUR + minutes * MINUTE);
  return true;
}

static bool read_field(struct reading *in, char letter) {
  struct tm *time = in->time;
  int unused;
  in->has_date |= letter && strchr("bBhCdemyY", letter);
  switch (letter) {
  case 'a': case 'A': return in->has_weekday = read_name(in, DAY_1, ABDAY_1, 7, &time->tm_wday);
  case 'b': case 'B': case 'h': return in->has_month = read_name(in, MON_1, ABMON_1, 12, &time->tm_mon);
  case 'c': return read_all(in, "%a %b %e %H:%M:%S %Y");
  case 'C': return read_number(in, 0, 99, 2, &in->century, 0);
  case 'd': case 'e': return in->has_day = read_number(in, 1, 31, 2, &time->tm_mday, 0);
  case 'D': case 'x': return read_all(in, "%m/%d/%y");
  case 'F': return read_all(in, "%Y-%m-%d");
  case 'g': return read_number(in, 0, 99, 2, &unused, 0);
  case 'G': return isdigit(*in->text) && (in->text += strspn(in->text, "0123456789"));
  case 'H': case 'k': return in->has_short_hour = false, read_number(in, 0, 23, 2, &time->tm_hour, 0);
  case 'I': case 'l':
    return (in->has_short_hour = read_number(in, 1, 12, 2, &time->tm_hour, 0)) && (time->tm_hour %= 12, true);
  case 'j': return in->has_day_of_year = read_number(in, 1, 366, 3, &time->tm_yday, -1);
  case 'm': return in->has_month = read_number(in, 1, 12, 2, &time->tm_mon, -1);
  case 'M': return read_number(in, 0, 59, 2, &time->tm_min, 0);
  case 'n': case 't': return skip_space(in), true;
  case 'p': return (in->is_afternoon = read_word(in, "PM")) || read_word(in, "AM");
  case 'r': return read_all(in, "%I:%M:%S %p");
  case 'R': return read_all(in, "%H:%M");
  case 's': return read_seconds(in);
  case 'S': return read_number(in, 0, 61, 2, &time->tm_sec, 0);
  case 'T': case 'X': return read_all(in, "%H:%M:%S");
  case 'u': return (in->has_weekday = read_number(in, 1, 7, 1, &time->tm_wday, 0)) && (time->tm_wday %= 7, true);
  case 'U': case 'W': return in->first_weekday = letter == 'W', read_number(in, 0, 53, 2, &in->week, 0);
  case 'V': return read_number(in, 0, 53, 2, &unused, 0);
  case 'w': return in->has_weekday = read_number(in, 0, 6, 1, &time->tm_wday, 0);
  case 'y':
    in->has_short_year = read_number(in, 0, 99, 2, &time->tm_year, 0);
    if (in->has_short_year && time->tm_year < 69)
      time->tm_year += 100;
    return in->has_short_year;
  case 'Y': return in->has_short_year = false, read_number(in, 0, 9999, 4, &time->tm_year, -1900);
  case 'z': return read_offset(in);
  case 'Z': return skip_space(in), in->text += strcspn(in->text, " \t\n\v\f\r");
  case '%': return *in->text++ == '%';
  default: return false;
  }
}

static bool read_all(struct reading *in, const char *pattern) {
  for (; *pattern; pattern++) {
    if (isspace(*pattern)) {
      skip_space(in);
    } else if (*pattern != '%') {
      if (*in->text++ != *pattern)
        return false;
    } else {
      /* strftime's flags and widths, and the modifiers, mean nothing here. */
      pattern += 1 + strspn(pattern + 1, "_-^#0123456789");
      pattern += *pattern == 'E' || *pattern == 'O';
      if (!read_field(in, *pattern))
        return false;
    }
  }
  return true;
}

static void derive_month_and_day(struct reading *in) {
  struct tm *time = in->time;
  long day = day_number(time->tm_year, 0, time->tm_yday + 1);
  int month = 0;
  while (month < 12 && day_number(time->tm_year, month + 1, 1) <= day)
    month++;
  if (!in->has_month)
    time->tm_mon = month;
  if (!in->has_day)
    time->tm_mday = day - day_number(time->tm_year, month, 0);
}

static void derive(struct reading *in) {
  struct tm *time = in->time;
  if (in->has_short_hour && in->is_afternoon)
    time->tm_hour += 12;
  if (in->century != ABSENT)
    time->tm_year = (in->century - 19) * 100 + (in->has_short_year ? time->tm_year % 100 : 0);
  if (in->has_date && !in->has_weekday && in->has_day_of_year)
    derive_month_and_day(in);
  long new_year = day_number(time->tm_year, 0, 1);
  if (in->has_date && (unsigned)time->tm_mon < 12) {
    long day = day_number(time->tm_year, time->tm_mon, time->tm_mday);
    if (!in->has_weekday)
      time->tm_wday = weekday_of(day);
    if (!in->has_day_of_year)
      time->tm_yday = day - new_year;
  }
  if (in->week != ABSENT && in->has_weekday) {
    if (!in->has_day_of_year)
      time->tm_yday = modulo(in->first_weekday - weekday_of(new_year), 7) + 7 * (in->week - 1) +
                      modulo(time->tm_wday - in->first_weekday, 7);
    derive_month_and_day(in);
  }
}

weak char *strptime(const char *restrict text, const char *restrict pattern, struct tm *restrict time) {
  struct reading in = {text, time, .century = ABSENT, .week = ABSENT};
  if (!read_all(&in, pattern))
    return NULL;
  derive(&in);
  return (char *)in.text;
}
