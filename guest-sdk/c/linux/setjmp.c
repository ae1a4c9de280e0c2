/* LLVM turns setjmp and longjmp into these calls. A jump is an exception, and each function that has
 * called setjmp catches it and asks whether it is the target. */
#include <setjmp.h>
#include <signal.h>
#include <stdint.h>

#include "pthread_impl.h"
#include "refusal.h"

/* LLVM's index of the tag __c_longjmp. */
enum { LONGJMP_TAG = 1 };

struct target {
  /* Tells apart the running calls of one function. */
  void *call;
  uint32_t label;
  pthread_t thread;
  /* The generated code reads this layout. */
  struct {
    void *buffer;
    int value;
  } thrown;
};

_Static_assert(sizeof(struct target) <= sizeof(__jmp_buf), "a jmp_buf holds it");

void __wasm_setjmp(struct target *target, uint32_t label, void *call) {
  target->call = call;
  target->label = label;
  target->thread = __pthread_self();
}

uint32_t __wasm_setjmp_test(struct target *target, void *call) { return target->call == call ? target->label : 0; }

_Noreturn void __wasm_longjmp(struct target *target, int value) {
  if (target->thread != __pthread_self()) {
    __rove_say("longjmp to a setjmp of another thread. While a thread computes, its signal handlers run on a "
               "helper thread: set a flag in the handler instead");
    __builtin_trap();
  }
  target->thrown.buffer = target;
  target->thrown.value = value ?: 1;
  __builtin_wasm_throw(LONGJMP_TAG, &target->thrown);
  __builtin_unreachable();
}

struct __jmp_buf_tag *__rove_save_signal_mask(sigjmp_buf buffer, int is_wanted) {
  buffer->__fl = is_wanted;
  if (is_wanted)
    pthread_sigmask(SIG_SETMASK, NULL, (sigset_t *)buffer->__ss);
  return buffer;
}

weak _Noreturn void siglongjmp(sigjmp_buf buffer, int value) {
  if (buffer->__fl)
    pthread_sigmask(SIG_SETMASK, (sigset_t *)buffer->__ss, NULL);
  __wasm_longjmp((struct target *)buffer, value);
}

weak_alias(siglongjmp, _longjmp);
