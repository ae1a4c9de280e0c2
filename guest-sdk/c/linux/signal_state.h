/* What the files about signals share.
 *
 * Nothing can interrupt WebAssembly code from within the guest. So a thread runs a handler itself only while it is
 * *listening*: in a wait, while it changes its mask, or while it sends a signal. At any other time a thread of ours,
 * the stand-in, *borrows* it and runs the handler in its place. A borrowed thread goes on computing, but takes no other
 * signal, and a change of its mask waits for the handler's end. All of this is in guest memory, so it is saved. */
#pragma once
#include <signal.h>
#include <stdatomic.h>
#include <stdint.h>

#include "kernel.h"
#include "pthread_impl.h"
#include "signals.h"

typedef uint64_t signal_set;

#define ONLY(number) ((signal_set)1 << ((number) - 1))
#define ALL_SIGNALS (~(signal_set)0)
#define UNSTOPPABLE (ONLY(SIGKILL) | ONLY(SIGSTOP))

struct signal_state {
  _Atomic signal_set mask;
  /* What it waits for in sigtimedwait. */
  _Atomic signal_set awaited;
  /* What it waits on. */
  volatile int *_Atomic word;
  /* There may be a signal for it, or an interruption. A sender sets this and then reads `is_listening`, and the thread
   * clears that and then reads this, so at least one of them sees to the signal. */
  _Atomic int has_news;
  _Atomic int is_borrowed;
  /* Until a new thread has set its mask, it takes no signal. */
  _Atomic bool has_mask;
  _Atomic bool is_listening, is_interrupted;
  bool restarts;
  /* The first handler that runs in sigsuspend returns to the mask from before that call. */
  const signal_set *mask_before_suspension;
};

extern _Thread_local struct signal_state __rove_signal_state;
#define OWN_STATE (&__rove_signal_state)

static inline struct signal_state *state_of(pthread_t thread) { return __rove_tls_of(thread, OWN_STATE); }

/* A signal that has been sent and not taken. */
struct pending {
  int number, code;
  /* 0 if any thread may take it. */
  int tid;
  int timer, overruns;
  union sigval value;
  /* Where a timer learns of the overruns when its signal is taken. Null for other senders. */
  _Atomic int *taken_overruns;
};

extern _Atomic int __rove_pending_count;
extern _Atomic bool __rove_has_handlers;

/* Gives a thread news, and ends its wait. */
void __rove_alert(struct signal_state *thread);
/* Returns whether it ran a handler. */
bool __rove_stop_listening(void);
void __rove_set_mask(signal_set mask);

/* Runs handlers for the calling thread, which is listening. Returns whether there were any. */
bool __rove_deliver(void);
/* Finds a thread for each pending signal. */
void __rove_route(void);
long __rove_send(struct pending signal);
/* Forgets the pending signal of a timer. */
void __rove_recall(_Atomic int *taken_overruns);
/* Runs the handler of SIGABRT, if there is one. */
void __rove_handle_abort(void);

/* Starts a thread that takes no signals, and does not keep the process alive. Returns an error number. */
int __rove_start_helper(void *(*routine)(void *));

/* These do not listen, unlike the C library's waits and locks. */
static inline void wait_while(_Atomic int *word, int value, long timeout_ns) {
  __builtin_wasm_memory_atomic_wait32((int *)word, value, timeout_ns);
}

static inline void wake_all(volatile void *word) { __builtin_wasm_memory_atomic_notify((int *)word, -1u); }

static inline void acquire(_Atomic int *lock) {
  while (atomic_exchange(lock, 1))
    wait_while(lock, 1, -1);
}

static inline void release(_Atomic int *lock) {
  *lock = 0;
  wake_all(lock);
}
