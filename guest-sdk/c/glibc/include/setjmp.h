/* LLVM knows only setjmp as a function that returns twice, so its other forms are macros over it. */
#include_next <setjmp.h>

#ifndef _ROVE_SETJMP_H
#define _ROVE_SETJMP_H
#ifdef __cplusplus
extern "C"
#endif
struct __jmp_buf_tag *__rove_save_signal_mask(jmp_buf, int);

#define sigsetjmp(buffer, saves_mask) setjmp(__rove_save_signal_mask(buffer, saves_mask))
#define _setjmp(buffer) sigsetjmp(buffer, 0)
#endif
