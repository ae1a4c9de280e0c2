/* The local time zone. TZ names a file in the format of RFC 8536, or spells out a rule as POSIX describes. */
#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../linux/refusal.h"
#include "calendar.h"
#include "lock.h"

weak char *tzname[2] = {"GMT", "GMT"};
weak long timezone;
weak int daylight;

/* When summer time begins or ends each year, in the local time that holds until then. */
struct change {
  enum { DAY_FROM_0, DAY_WITHOUT_LEAP, WEEKDAY } kind;
  int month, week, day;
  long time;
};

struct yearly {
  struct local_rule winter, summer; /* A rule without a name is absent. */
  struct change begin, end;
};

/* The tables of a file, with 64-bit times. */
struct history {
  unsigned char *file;
  long changes, rules;
  const unsigned char *times, *rule_numbers, *records, *names;
};

static volatile int lock[1];
static char *loaded_setting;
static struct history history;
/* It holds after the history's last change. */
static struct yearly yearly;

/* A struct tm may outlive its zone, so names are kept for good. */
static const char *keep_name(const char *text, size_t length) {
  static struct name {
    struct name *next;
    char text[];
  } *names;
  for (struct name *name = names; name; name = name->next)
    if (!strncmp(name->text, text, length) && !name->text[length])
      return name->text;
  struct name *name = calloc(1, sizeof *name + length + 1);
  if (!name)
    return "";
  name->next = names;
  names = name;
  return memcpy(name->text, text, length);
}

static bool skip(const char **text, char wanted) { return **text == wanted && ++*text; }

static int read_number(const char **text) {
  int number = 0;
  for (; isdigit(**text); ++*text)
    number = (number * 10 + (**text - '0')) % 100000;
  return number;
}

static const char *read_name(const char **text) {
  bool is_quoted = skip(text, '<');
  const char *start = *text;
  while (isalpha(**text) || (is_quoted && **text && **text != '>'))
    ++*text;
  size_t length = *text - start;
  return (!is_quoted || skip(text, '>')) && length >= 3 ? keep_name(start, length) : NULL;
}

/* Reads [+-]hh[:mm[:ss]], or returns `otherwise` if it is not there. */
static long read_time(const char **text, long otherwise) {
  int sign = skip(text, '-') ? -1 : (skip(text, '+'), 1);
  if (!isdigit(**text))
    return otherwise;
  long seconds = read_number(text) * (long)HOUR;
  for (int unit = MINUTE; unit && skip(text, ':'); unit /= 60)
    seconds += read_number(text) * unit;
  return sign * seconds;
}

static void read_change(const char **text, struct change *change) {
  if (!skip(text, ','))
    return;
  change->kind = skip(text, 'M') ? WEEKDAY : skip(text, 'J') ? DAY_WITHOUT_LEAP : DAY_FROM_0;
  if (change->kind == WEEKDAY) {
    change->month = read_number(text), skip(text, '.');
    change->week = read_number(text), skip(text, '.');
  }
  change->day = read_number(text);
  if (skip(text, '/'))
    change->time = read_time(text, change->time);
}

/* Summer time without dates follows those of the United States. Returns whether the text was a rule. */
static bool read_yearly(const char *text) {
  yearly = (struct yearly){.begin = {WEEKDAY, 3, 2, 0, 2 * HOUR}, .end = {WEEKDAY, 11, 1, 0, 2 * HOUR}};
  const char *name = yearly.winter.name = read_name(&text), *offset = text;
  if (!name)
    return false;
  yearly.winter.east = -read_time(&text, 0);
  if (text == offset)
    return !*text && (!strcmp(name, "UTC") || !strcmp(name, "GMT"));
  if ((name = read_name(&text))) {
    yearly.summer = (struct local_rule){-read_time(&text, -yearly.winter.east - HOUR), true, name};
    read_change(&text, &yearly.begin);
    read_change(&text, &yearly.end);
  }
  return true;
}

static time_t moment_of(struct change change, int year, long east) {
  long day = day_number(year, 0, change.day + 1);
  if (change.kind == DAY_WITHOUT_LEAP) {
    day -= change.day < 60 || !is_leap(year + 1900L);
  } else if (change.kind == WEEKDAY) {
    day = day_number(year, change.month - 1, 1);
    day += modulo(change.day - weekday_of(day), 7) + 7 * (change.week - 1);
    day -= day >= day_number(year, change.month, 1) ? 7 : 0;
  }
  return day * DAY + change.time - east;
}

static struct local_rule yearly_rule(time_t moment) {
  struct tm date;
  if (!yearly.summer.name || __secs_to_tm(moment, &date))
    return yearly.winter;
  time_t begin = moment_of(yearly.begin, date.tm_year, yearly.winter.east);
  time_t end = moment_of(yearly.end, date.tm_year, yearly.summer.east);
  bool is_summer = begin > end ? moment < end || moment >= begin : moment >= begin && moment < end;
  return is_summer ? yearly.summer : yearly.winter;
}

static long big_endian(const unsigned char *bytes, int size) {
  unsigned long number = (signed char)*bytes;
  while (--size)
    number = number << 8 | *++bytes;
  return number;
}

enum { HEADER_BYTES = 44, RECORD_BYTES = 6 };

/* Reads the header and the tables at `start`. Returns where they end, or null if they are damaged. */
static const unsigned char *read_tables(const unsigned char *start, const unsigned char *end, int time_bytes) {
  enum { UT_FLAGS, STANDARD_FLAGS, LEAP_SECONDS, CHANGES, RULES, NAME_BYTES, COUNTS };
  if (!start || end - start < HEADER_BYTES || memcmp(start, "TZif", 4))
    return NULL;
  long counts[COUNTS];
  for (int i = 0; i < COUNTS; i++)
    counts[i] = (uint32_t)big_endian(start + HEADER_BYTES - 4 * (COUNTS - i), 4);
  history.changes = counts[CHANGES], history.rules = counts[RULES];
  history.times = start + HEADER_BYTES;
  history.rule_numbers = history.times + history.changes * time_bytes;
  history.records = history.rule_numbers + history.changes;
  history.names = history.records + history.rules * RECORD_BYTES;
  const unsigned char *after = history.names + counts[NAME_BYTES] + counts[LEAP_SECONDS] * (time_bytes + 4) +
                               counts[STANDARD_FLAGS] + counts[UT_FLAGS];
  bool is_sound = after < end && history.rules;
  for (long i = 0; is_sound && i < history.changes; i++)
    is_sound = history.rule_numbers[i] < history.rules;
  for (long i = 0; is_sound && i < history.rules; i++)
    is_sound = history.records[i * RECORD_BYTES + 5] < counts[NAME_BYTES];
  return is_sound ? after : NULL;
}

static bool read_file(const char *name) {
  char path[PATH_MAX];
  const char *folder = getenv("TZDIR");
  snprintf(path, sizeof path, "%s/%s", folder && *folder ? folder : "/usr/share/zoneinfo", name);
  FILE *file = fopen(*name == '/' ? name : path, "re");
  if (!file)
    return false;
  long size = fseek(file, 0, SEEK_END) ? 0 : ftell(file);
  rewind(file);
  const unsigned char *footer = NULL;
  if (size > 0 && (history.file = calloc(size + 1, 1)) && fread(history.file, size, 1, file))
    footer = read_tables(read_tables(history.file, history.file + size, 4), history.file + size, 8);
  fclose(file);
  if (footer)
    read_yearly((const char *)footer + 1);
  else
    history.changes = history.rules = 0;
  return footer;
}

static struct local_rule recorded_rule(int number) {
  const unsigned char *record = history.records + number * RECORD_BYTES;
  const char *name = (const char *)history.names + record[5];
  return (struct local_rule){big_endian(record, 4), record[4], keep_name(name, strlen(name))};
}

static struct local_rule rule_at(time_t moment) {
  long passed = 0;
  for (long end = history.changes; passed < end;) {
    long middle = (passed + end) / 2;
    if (big_endian(history.times + 8 * middle, 8) <= moment)
      passed = middle + 1;
    else
      end = middle;
  }
  if (passed == history.changes && yearly.winter.name)
    return yearly_rule(moment);
  return recorded_rule(passed ? history.rule_numbers[passed - 1] : 0);
}

/* The variables describe the latest winter and the latest summer. */
static void publish(void) {
  struct local_rule latest[2] = {yearly.winter, yearly.summer};
  for (long i = history.changes; history.rules && i >= 0; i--) {
    struct local_rule rule = recorded_rule(i ? history.rule_numbers[i - 1] : 0);
    if (!latest[rule.is_summer].name)
      latest[rule.is_summer] = rule;
  }
  daylight = latest[1].name != NULL;
  timezone = -latest[0].east;
  tzname[1] = (char *)latest[daylight].name;
  tzname[0] = latest[0].name ? (char *)latest[0].name : tzname[1];
}

static void load(const char *setting) {
  free(history.file);
  history = (struct history){0};
  const char *name = setting ? setting + (*setting == ':') : "/etc/localtime";
  if (*name && read_file(name))
    return;
  if (!read_yearly(setting && *name ? name : "UTC"))
    SAY_ONCE("local time is UTC, because TZ=%s names no zone file that the program can see. "
             "Give it the file, or a rule such as CET-1CEST,M3.5.0,M10.5.0/3", setting);
  if (!yearly.winter.name)
    yearly.winter.name = "";
}

static void lock_current_zone(void) {
  static bool is_loaded;
  const char *setting = getenv("TZ");
  LOCK(lock);
  if (is_loaded && (setting && loaded_setting ? !strcmp(setting, loaded_setting) : setting == loaded_setting))
    return;
  int error = errno;
  free(loaded_setting);
  loaded_setting = setting ? strdup(setting) : NULL;
  load(setting);
  publish();
  is_loaded = true;
  errno = error;
}

struct local_rule __rove_local_rule(time_t moment) {
  lock_current_zone();
  struct local_rule rule = rule_at(moment);
  UNLOCK(lock);
  return rule;
}

weak void tzset(void) {
  lock_current_zone();
  UNLOCK(lock);
}
