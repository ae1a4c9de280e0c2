/* LLVM knows only setjmp and longjmp, and there is no signal mask to save. */
#include_next <setjmp.h>

#ifndef _ROVE_SETJMP_H
#define _ROVE_SETJMP_H
#define _setjmp(buffer) setjmp(buffer)
#define _longjmp(buffer, value) longjmp(buffer, value)
#define sigsetjmp(buffer, save_mask) setjmp(buffer)
#define siglongjmp(buffer, value) longjmp(buffer, value)
#endif
