/* Keeps stdout buffered by line, so that a job which is cancelled or killed has its lines in the log. The host gathers
 * them when they come fast. */
#include "stdio_impl.h"

/* musl's own turns line buffering off at the first write, unless stdout is a terminal. */
size_t __stdout_write(FILE *stream, const unsigned char *bytes, size_t length) {
  return __stdio_write(stream, bytes, length);
}
