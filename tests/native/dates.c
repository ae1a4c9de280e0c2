// flags: -w
#define _GNU_SOURCE
#include <stdlib.h>
#include <time.h>
#include <wchar.h>

#include "show.h"

static void show(const char *what, const struct tm *time) {
  printf("%s %d-%d-%d %d:%d:%d, %d %d, %d %ld %s\n", what, time->tm_year, time->tm_mon, time->tm_mday, time->tm_hour,
         time->tm_min, time->tm_sec, time->tm_wday, time->tm_yday, time->tm_isdst, time->tm_gmtoff, time->tm_zone);
}

static time_t some_moment(void) { return 100000 + draw() % 4000000000; }

static void write_dates(void) {
  static const char *const flags[] = {"_", "-", "0", "^", "#"};
  static const char *const widths[] = {"", "", "", "1", "3", "12", "30"};
  static const char *const modifiers[] = {"", "", "", "", "", "E", "O"};
  for (int i = 0; i < 3000; i++) {
    char format[20] = "%", text[100];
    APPEND_SOME(format, flags, 2);
    strcat(format, PICK(widths));
    strcat(format, strchr(format, '#') ? "" : PICK(modifiers));
    strncat(format, "aAbBcCdDeFgGhHIjklmMnpPrRsStTuUVwWxXyYzZ%Q" + below(42), 1);
    time_t moment = some_moment();
    struct tm *time = below(8) ? localtime(&moment) : gmtime(&(time_t){moment * 100 - 200000000000});
    size_t length = strftime(text, below(20) ? sizeof text : 4, format, time);
    printf("%s [%.*s]\n", format, (int)length, text);
  }
}

static void read_dates(void) {
  static const char *const formats[] = {"%F %T",   "%Y%m%d%H%M%S", "%d %b %Y", "%A, %B %e %y", "%c",
                                        "%D %r",   "%s",           "%Y %j",    "%Y %U %w",     "%Y %W %a",
                                        "%C%y-%m", "%H:%M %z",     "%I %p",    "%x %X",        "%G %V %u",
                                        "%R %Z",   "%-d.%-m.%Oy",  "%m%d",     "%k%n%%"};
  for (int i = 0; i < 1500; i++) {
    char text[100];
    const char *format = PICK(formats);
    size_t length = strftime(text, sizeof text, format, localtime(&(time_t){some_moment()}));
    char *damaged = text + below(length);
    if (!below(4) && !strpbrk(format, "jUW"))
      *damaged = "09 :x"[below(5)];
    struct tm time = {.tm_mday = 1};
    char *end = strptime(text, format, &time);
    printf("%s [%s] %td", format, text, end ? end - text : -1);
    end ? show("", &time) : (void)puts("");
  }
}

static void convert_dates(void) {
  for (int i = 0; i < 500; i++) {
    show("local", localtime(&(time_t){some_moment()}));
    struct tm time = {.tm_year = 120, .tm_isdst = below(3) - 1};
    time.tm_mon = below(40) - 10, time.tm_mday = below(60) - 10, time.tm_hour = below(30),
    time.tm_min = below(200) - 50;
    struct tm same = time;
    printf("%ld", mktime(&time)), show("", &time);
    printf("%ld", timegm(&same)), show("", &same);
  }
  /* The days on which the zones below change. */
  static const int days[][2] = {{2, 14}, {2, 28}, {3, 4}, {9, 3}, {9, 31}, {10, 7}};
  for (size_t day = 0; day < COUNT(days); day++)
    for (int summer = -1; summer <= 1; summer++)
      for (int hour = 0; hour < 5; hour++) {
        struct tm time = {0, 30, hour, days[day][1], days[day][0], 121, .tm_isdst = summer};
        printf("%ld", mktime(&time)), show("", &time);
      }
}

int main(void) {
  static const char *const zones[] = {"UTC0", "CET-1CEST,M3.5.0,M10.5.0/3", "EST5EDT,M3.2.0,M11.1.0", "<+0530>-5:30",
                                      "AEST-10AEDT,M10.1.0,M4.1.0/3", "AAA3BBB1,J60/1:30,280"};
  for (size_t zone = 0; zone < COUNT(zones); zone++) {
    setenv("TZ", zones[zone], 1);
    tzset();
    printf("%s %s %ld %d\n", tzname[0], tzname[1], timezone, daylight);
    write_dates();
    read_dates();
    convert_dates();
  }
  wchar_t wide[40];
  struct tm far = {.tm_year = 20000, .tm_mon = 14, .tm_wday = 9, .tm_hour = 100};
  SHOW_TEXT(ctime(&(time_t){1000000000}));
  SHOW_TEXT(asctime(&far));
  SHOW(gmtime(&(time_t){1L << 60}));
  SHOW(gmtime(&(time_t){0}) == localtime(&(time_t){0}));
  SHOW(wcsftime(wide, 40, L"%-d\u65e5%^b %F", gmtime(&(time_t){0})));
  SHOW(wcscmp(wide, L"1\u65e5JAN 1970-01-01"));
}
