/* musl calls these when a stream begins to read or to write. With glibc a program may switch without an fseek, the
 * wrong direction sets errno, and a prompt appears before the program waits for its answer. */
#include <errno.h>
#include <stdbool.h>

#include "stdio_impl.h"

/* A stream that has no orientation becomes one of bytes. */
static bool permits(FILE *stream, unsigned prohibition) {
  if (!stream->mode)
    stream->mode = -1;
  if (stream->flags & prohibition)
    stream->flags |= F_ERR, errno = EBADF;
  return !(stream->flags & prohibition);
}

int __towrite(FILE *stream) {
  if (!permits(stream, F_NOWR))
    return EOF;
  if (stream->rpos != stream->rend)
    stream->seek(stream, stream->rpos - stream->rend, SEEK_CUR);
  stream->rpos = stream->rend = NULL;
  stream->wend = (stream->wbase = stream->wpos = stream->buf) + stream->buf_size;
  return 0;
}

static void show_prompt(void) {
  if (ftrylockfile(stdout))
    return;
  if (stdout->lbf != EOF && stdout->wpos != stdout->wbase)
    fflush(stdout);
  funlockfile(stdout);
}

int __toread(FILE *stream) {
  if (stream->wpos != stream->wbase)
    stream->write(stream, NULL, 0);
  stream->wbase = stream->wpos = stream->wend = NULL;
  if (!permits(stream, F_NORD))
    return EOF;
  if (stream == stdin)
    show_prompt();
  stream->rpos = stream->rend = stream->buf + stream->buf_size;
  return stream->flags & F_EOF ? EOF : 0;
}
