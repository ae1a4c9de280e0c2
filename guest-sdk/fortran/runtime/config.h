/* What flang-rt's own build would find out about the C library. */
#pragma once

#define HAVE_STRERROR_R 1
#define HAVE_DECL_STRERROR_S 0
