#include "refusal.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "process_limits.h"
#include "syscall.h"

void __rove_say(const char *format, ...) {
  char line[MESSAGE_BYTES] = "rove: ";
  size_t length = strlen(line);
  va_list list;
  va_start(list, format);
  vsnprintf(line + length, sizeof line - length, format, list);
  va_end(list);
  length = strlen(line);
  line[length] = '\n';
  __syscall(SYS_write, STDERR_FILENO, line, length + 1);
}
