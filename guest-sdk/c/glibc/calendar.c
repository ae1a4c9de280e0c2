/* From seconds to dates and back. */
#include "calendar.h"

#include <errno.h>
#include <langinfo.h>
#include <limits.h>
#include <stdio.h>

static const struct local_rule UNIVERSAL = {0, false, "GMT"};

static struct tm *break_down(time_t moment, struct local_rule rule, struct tm *result) {
  struct tm time = {.tm_isdst = rule.is_summer, .tm_gmtoff = rule.east, .tm_zone = rule.name};
  if (__builtin_add_overflow(moment, rule.east, &moment) || __secs_to_tm(moment, &time)) {
    errno = EOVERFLOW;
    return NULL;
  }
  *result = time;
  return result;
}

/* gmtime and localtime overwrite each other's result. */
static struct tm shared;

weak struct tm *gmtime_r(const time_t *restrict moment, struct tm *restrict result) {
  return break_down(*moment, UNIVERSAL, result);
}

weak struct tm *localtime_r(const time_t *restrict moment, struct tm *restrict result) {
  return break_down(*moment, __rove_local_rule(*moment), result);
}

weak struct tm *gmtime(const time_t *moment) { return break_down(*moment, UNIVERSAL, &shared); }
weak struct tm *localtime(const time_t *moment) { return break_down(*moment, __rove_local_rule(*moment), &shared); }

weak time_t timegm(struct tm *time) {
  time_t moment = __tm_to_secs(time);
  return break_down(moment, UNIVERSAL, time) ? moment : -1;
}

/* The offset of the nearest summer, or winter. A zone that has none is taken to move by an hour. */
static long nearest_offset(time_t moment, bool of_summer, long otherwise) {
  /* No summer or winter has been shorter than this step, and only a zone's first one is further away than this. */
  enum { STEP = 6 * DAY, FURTHEST = 7 * 366 * DAY };
  for (long distance = STEP; distance < FURTHEST; distance += STEP)
    for (int side = -1; side <= 1; side += 2) {
      struct local_rule rule = __rove_local_rule(moment + side * distance);
      if (rule.is_summer == of_summer)
        return rule.east;
    }
  return otherwise + (of_summer ? HOUR : -HOUR);
}

/* As with glibc, a time that occurs twice is taken with the offset of the previous call, and one that is skipped with
 * the offset of winter, unless tm_isdst says otherwise. */
weak time_t mktime(struct tm *time) {
  static _Atomic long previous_east;
  time_t local = __tm_to_secs(time);
  struct local_rule guess = __rove_local_rule(local - previous_east), rule = __rove_local_rule(local - guess.east);
  if (rule.east != guess.east)
    guess = rule, rule = __rove_local_rule(local - guess.east);
  long east = guess.east;
  bool wants_summer = time->tm_isdst > 0;
  bool is_skipped = rule.east != guess.east;
  if (is_skipped && guess.is_summer == rule.is_summer)
    east = rule.east < east ? rule.east : east;
  else if (is_skipped)
    east = rule.is_summer == wants_summer ? rule.east : east;
  else if (time->tm_isdst >= 0 && rule.is_summer != wants_summer)
    east = nearest_offset(local - east, wants_summer, east);
  previous_east = east;
  return break_down(local - east, __rove_local_rule(local - east), time) ? local - east : -1;
}

static char *spell(const struct tm *time, char *text, size_t size) {
  if (!time) {
    errno = EINVAL;
    return NULL;
  }
  int length = snprintf(text, size, "%s %s%3d %.2d:%.2d:%.2d %ld\n",
                        (unsigned)time->tm_wday < 7 ? nl_langinfo(ABDAY_1 + time->tm_wday) : "???",
                        (unsigned)time->tm_mon < 12 ? nl_langinfo(ABMON_1 + time->tm_mon) : "???", time->tm_mday,
                        time->tm_hour, time->tm_min, time->tm_sec, time->tm_year + 1900L);
  if (length < size && time->tm_year <= INT_MAX - 1900)
    return text;
  errno = EOVERFLOW;
  return NULL;
}

/* musl's two trap if a field is out of range. */
weak char *asctime_r(const struct tm *restrict time, char *restrict text) { return spell(time, text, 26); }

weak char *asctime(const struct tm *time) {
  static char text[sizeof "Sun Jan" + 5 * sizeof " -2147483648"];
  return spell(time, text, sizeof text);
}

weak int dysize(int year) { return 365 + is_leap(year); }
