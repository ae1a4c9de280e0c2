/* What `exit` does with the streams. */
#include <__rove_abi_wasi.h>
#include <stdio_ext.h>
#include <unistd.h>

#include "stdio_impl.h"

/* Each is null unless the program uses that stream. */
static FILE *volatile unused_stream;
weak_alias(unused_stream, __stdin_used);
weak_alias(unused_stream, __stdout_used);
weak_alias(unused_stream, __stderr_used);

/* A thread that waits for input holds its stream's lock for ever, but such a stream has nothing to write. The locks
 * are kept, so that other threads add nothing. */
static void finish(FILE *stream) {
  if (stream && (__fwriting(stream) || !ftrylockfile(stream))) {
    flockfile(stream);
    fflush(stream);
  }
}

void __stdio_exit(void) {
  for (FILE *stream = *__ofl_lock(); stream; stream = stream->next)
    finish(stream);
  finish(__stdin_used);
  finish(__stdout_used);
  finish(__stderr_used);
  /* The host may keep some output back. If that must wait, it does so while the rank can still be saved. */
  __rove_host_fd_sync(STDOUT_FILENO);
  __rove_host_fd_sync(STDERR_FILENO);
}
