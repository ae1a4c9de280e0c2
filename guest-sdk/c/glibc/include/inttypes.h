/* The fast types of 16 and 32 bits are long, as in glibc, and musl's formats for them are those of int. */
#include_next <inttypes.h>

#ifndef _ROVE_INTTYPES_H
#define _ROVE_INTTYPES_H
#undef PRIdFAST16
#define PRIdFAST16 PRId64
#undef PRIdFAST32
#define PRIdFAST32 PRId64
#undef PRIiFAST16
#define PRIiFAST16 PRIi64
#undef PRIiFAST32
#define PRIiFAST32 PRIi64
#undef PRIoFAST16
#define PRIoFAST16 PRIo64
#undef PRIoFAST32
#define PRIoFAST32 PRIo64
#undef PRIuFAST16
#define PRIuFAST16 PRIu64
#undef PRIuFAST32
#define PRIuFAST32 PRIu64
#undef PRIxFAST16
#define PRIxFAST16 PRIx64
#undef PRIxFAST32
#define PRIxFAST32 PRIx64
#undef PRIXFAST16
#define PRIXFAST16 PRIX64
#undef PRIXFAST32
#define PRIXFAST32 PRIX64
#undef SCNdFAST16
#define SCNdFAST16 SCNd64
#undef SCNdFAST32
#define SCNdFAST32 SCNd64
#undef SCNiFAST16
#define SCNiFAST16 SCNi64
#undef SCNiFAST32
#define SCNiFAST32 SCNi64
#undef SCNoFAST16
#define SCNoFAST16 SCNo64
#undef SCNoFAST32
#define SCNoFAST32 SCNo64
#undef SCNuFAST16
#define SCNuFAST16 SCNu64
#undef SCNuFAST32
#define SCNuFAST32 SCNu64
#undef SCNxFAST16
#define SCNxFAST16 SCNx64
#undef SCNxFAST32
#define SCNxFAST32 SCNx64

/* See stdint.h. */
#ifndef __cplusplus
#undef PRIdMAX
#define PRIdMAX "lld"
#undef PRIiMAX
#define PRIiMAX "lli"
#undef PRIoMAX
#define PRIoMAX "llo"
#undef PRIuMAX
#define PRIuMAX "llu"
#undef PRIxMAX
#define PRIxMAX "llx"
#undef PRIXMAX
#define PRIXMAX "llX"
#undef SCNdMAX
#define SCNdMAX "lld"
#undef SCNiMAX
#define SCNiMAX "lli"
#undef SCNoMAX
#define SCNoMAX "llo"
#undef SCNuMAX
#define SCNuMAX "llu"
#undef SCNxMAX
#define SCNxMAX "llx"
#endif
#endif
