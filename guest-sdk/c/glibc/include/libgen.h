/* POSIX's basename, which is not the one in <string.h>. */
#ifndef _ROVE_LIBGEN_H
#define _ROVE_LIBGEN_H
#define basename __xpg_basename
#include_next <libgen.h>
#endif
