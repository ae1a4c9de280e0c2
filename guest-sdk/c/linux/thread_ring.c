/* The lock on the ring of all threads, and what one thread may ask about another. */
#include "kernel.h"
#include "pthread_impl.h"

/* The holder's id. A thread that ends holds it for as long as it needs its stack. */
volatile int __thread_list_lock;
static volatile int waiters;
static int nested;

unsigned __default_stacksize = 8 << 20;
unsigned __default_guardsize = PAGESIZE;

void __tl_lock(void) {
  int self = __pthread_self()->tid;
  if (__thread_list_lock == self) {
    nested++;
    return;
  }
  for (int holder; (holder = a_cas(&__thread_list_lock, 0, self));) {
    a_inc(&waiters);
    __builtin_wasm_memory_atomic_wait32((int *)&__thread_list_lock, holder, -1);
    a_dec(&waiters);
  }
}

void __tl_unlock(void) {
  if (nested) {
    nested--;
    return;
  }
  a_store(&__thread_list_lock, 0);
  if (__atomic_load_n(&waiters, __ATOMIC_SEQ_CST))
    __builtin_wasm_memory_atomic_notify((int *)&__thread_list_lock, 1);
}

/* pthread_join calls this before it frees the thread's stack. */
void __tl_sync(pthread_t ended) {
  __tl_lock();
  __tl_unlock();
}

/* `dtv` is where a thread's thread-local data begins. */
void *__rove_tls_of(pthread_t thread, void *own) {
  return (char *)thread->dtv + ((char *)own - (char *)__builtin_wasm_tls_base());
}

SYSCALL(gettid) { return __pthread_self()->tid; }
