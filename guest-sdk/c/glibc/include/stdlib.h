#include_next <stdlib.h>

#ifndef _ROVE_STDLIB_H
#define _ROVE_STDLIB_H
#ifdef _DEFAULT_SOURCE
#include <sys/types.h>
#endif

__BEGIN_DECLS
typedef int (*__compar_fn_t)(const void *, const void *);

#ifdef _ROVE_POSIX_1995
int rand_r(unsigned *);
#endif

#ifdef _DEFAULT_SOURCE
struct random_data {
  int32_t *fptr, *rptr, *state;
  int rand_type, rand_deg, rand_sep;
  int32_t *end_ptr;
};

int random_r(struct random_data *, int32_t *);
int srandom_r(unsigned, struct random_data *);
int initstate_r(unsigned, char *, size_t, struct random_data *);
int setstate_r(char *, struct random_data *);

struct drand48_data {
  unsigned short __x[3], __old_x[3], __c, __init;
  __uint64_t __a;
};

int drand48_r(struct drand48_data *, double *);
int lrand48_r(struct drand48_data *, long *);
int mrand48_r(struct drand48_data *, long *);
int erand48_r(unsigned short[3], struct drand48_data *, double *);
int nrand48_r(unsigned short[3], struct drand48_data *, long *);
int jrand48_r(unsigned short[3], struct drand48_data *, long *);
int srand48_r(long, struct drand48_data *);
int seed48_r(unsigned short[3], struct drand48_data *);
int lcong48_r(unsigned short[7], struct drand48_data *);

__uint32_t arc4random(void);
__uint32_t arc4random_uniform(__uint32_t);
void arc4random_buf(void *, size_t);

char *ecvt(double, int, int *, int *);
char *fcvt(double, int, int *, int *);
char *gcvt(double, int, char *);
__extension__ long long strtoq(const char *__restrict, char **__restrict, int);
__extension__ unsigned long long strtouq(const char *__restrict, char **__restrict, int);
int on_exit(void (*)(int, void *), void *);
#endif

#ifdef _GNU_SOURCE
#define __NEED_locale_t
#include <bits/alltypes.h>

typedef __compar_fn_t comparison_fn_t;
typedef int (*__compar_d_fn_t)(const void *, const void *, void *);

char *canonicalize_file_name(const char *);
int strfromd(char *, size_t, const char *, double);
int strfromf(char *, size_t, const char *, float);
#endif
__END_DECLS
#endif
