/* What the files about dates share. */
#pragma once
#include <stdbool.h>
#include <time.h>

enum { MINUTE = 60, HOUR = 60 * MINUTE, DAY = 24 * HOUR };

/* These are musl's. They know of no zone, and the second returns -1 if the year does not fit. */
hidden long long __tm_to_secs(const struct tm *time);
hidden int __secs_to_tm(long long seconds, struct tm *time);

/* How local time relates to UTC at some moment. The name is never freed. */
struct local_rule {
  long east;
  bool is_summer;
  const char *name;
};

struct local_rule __rove_local_rule(time_t moment);

static inline bool is_leap(long year) { return year % 4 == 0 && (year % 100 || year % 400 == 0); }

static inline long modulo(long number, long divisor) { return (number % divisor + divisor) % divisor; }

/* The days since 1970 of a date, whose month and day may be out of range. Years count from 1900, and months from 0. */
static inline long day_number(int year, int month, int day) {
  return __tm_to_secs(&(struct tm){.tm_year = year, .tm_mon = month, .tm_mday = day}) / DAY;
}

static inline int weekday_of(long day_number) { return modulo(day_number + 4, 7); }
