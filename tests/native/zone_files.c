// inputs: /usr/share/zoneinfo/Europe/Berlin /usr/share/zoneinfo/Australia/Lord_Howe /usr/share/zoneinfo/Asia/Kolkata
#include <stdlib.h>
#include <time.h>

#include "show.h"

int main(void) {
  static const char *const zones[] = {"Berlin", ":Lord_Howe", "Kolkata"};
  setenv("TZDIR", ".", 1);
  for (size_t zone = 0; zone < COUNT(zones); zone++) {
    setenv("TZ", zones[zone], 1);
    tzset();
    printf("%s %s %ld\n", tzname[0], tzname[1], timezone);
    for (int i = 0; i < 1000; i++) {
      char text[80];
      time_t moment = (time_t)(draw() % 8000000000) - 3000000000;
      struct tm *time = localtime(&moment);
      strftime(text, sizeof text, "%F %T %z %Z", time);
      printf("%s %d", text, time->tm_isdst);
      printf(" %ld\n", mktime(time) - moment);
    }
  }
}
