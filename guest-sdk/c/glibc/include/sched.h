#include_next <sched.h>

#if defined(_GNU_SOURCE) && !defined(_ROVE_SCHED_H)
#define _ROVE_SCHED_H
__BEGIN_DECLS
int getcpu(unsigned *, unsigned *);
__END_DECLS
#endif
