/* A thread's beginning and end. musl's own cannot serve, because a WebAssembly thread must return to end. */
#include <__rove_abi_sdk.h>
#include <__rove_abi_threads.h>
#include <sched.h>
#include <stddef.h>
#include <threads.h>

#include "../malloc/heap.h"
#include "lock.h"
#include "mman.h"
#include "pthread_impl.h"
#include "stdio_impl.h"
#include "thread.h"

#pragma weak __rove_run_exitable
#pragma weak __rove_run_guarded

void __rove_initialize_tls(void *data);

enum kind { POSIX, C11, WORKER };

enum { STACK_ALIGNMENT = 16, OWNER_DIED = 0x40000000 };

/* One mapping holds the stack, then this, then the thread-local data. */
struct thread {
  /* thread_entry.s reads these two. */
  void *stack_top, *tls;
  enum kind kind;
  thread_routine routine;
  void *argument;
  sigset_t signal_mask;
  struct pthread record;
  void *keys[PTHREAD_KEYS_MAX];
};

/* The threads that pthread_exit on the main thread waits for. */
static _Atomic int running_threads;

/* The detached thread that ended last. It could not free its own stack. */
static pthread_t left_behind;

static void count_ended_thread(void) {
  if (--running_threads == 0)
    __builtin_wasm_memory_atomic_notify((int *)&running_threads, 1);
}

/* The next thread to lock a robust one learns that its owner has died. */
static void abandon_mutexes(pthread_t self) {
  __vm_lock();
  for (volatile void *link; (link = self->robust_list.head) != &self->robust_list.head;) {
    pthread_mutex_t *mutex = (pthread_mutex_t *)((char *)link - offsetof(pthread_mutex_t, _m_next));
    self->robust_list.head = mutex->_m_next;
    a_store(&mutex->_m_lock, OWNER_DIED);
    __wake(&mutex->_m_lock, 1, true);
  }
  __vm_unlock();
}

/* Runs the last of the program's code, and gives up what the thread holds. */
static void wind_up(pthread_t self, void *result) {
  self->canceldisable = PTHREAD_CANCEL_DISABLE;
  self->result = result;
  __pthread_tsd_run_dtors();
  __block_all_sigs(NULL);
  abandon_mutexes(self);
  __do_orphaned_stdio_locks();
  __rove_stop_keeping_blocks();
}

/* Returns whether somebody will join the thread, and so free it. */
static bool announce_end(pthread_t self) {
  bool is_joinable = a_cas(&self->detach_state, DT_JOINABLE, DT_EXITED) == DT_JOINABLE;
  __wake(&self->detach_state, 1, true);
  return is_joinable;
}

static void *call_routine(void *started) {
  struct thread *thread = started;
  __restore_sigs(&thread->signal_mask);
  if (thread->kind == C11)
    return (void *)(intptr_t)((thrd_start_t)thread->routine)(thread->argument);
  return thread->routine(thread->argument);
}

static void *call_exitably(void *thread) {
  return __rove_run_exitable ? __rove_run_exitable(call_routine, thread) : call_routine(thread);
}

void __rove_run_thread(struct thread *thread) {
  pthread_t self = &thread->record;
  __rove_thread_pointer = (uintptr_t)self;
  __rove_host_stack_bounds((char *)self->stack - self->stack_size, self->stack);
  wind_up(self, __rove_run_guarded ? __rove_run_guarded(call_exitably, thread) : call_exitably(thread));

  /* pthread_kill holds `killlock` while it uses the id, and may need the ring meanwhile. */
  LOCK(self->killlock);
  __tl_lock();
  self->tid = 0;
  UNLOCK(self->killlock);
  self->prev->next = self->next;
  self->next->prev = self->prev;
  if (!announce_end(self)) {
    if (left_behind)
      __syscall(SYS_munmap, left_behind->map_base, left_behind->map_size);
    left_behind = self;
  }
  if (thread->kind != WORKER)
    count_ended_thread();
  /* Whoever takes the lock next may free this stack. Returning does not touch it. */
  __tl_unlock();
}

void __rove_end_main_thread(void *result) {
  pthread_t self = __pthread_self();
  wind_up(self, result);
  announce_end(self);
  for (int count; (count = running_threads);)
    __builtin_wasm_memory_atomic_wait32((int *)&running_threads, count, -1);
  exit(0);
}

/* Until there is a second thread, musl takes no locks, and marks the streams so. */
static void start_locking(void) {
  FILE *standard[] = {stdin, stdout, stderr};
  for (int index = 0; index < 3; index++)
    a_cas(&standard[index]->lock, -1, 0);
  for (FILE *stream = *__ofl_lock(); stream; stream = stream->next)
    a_cas(&stream->lock, -1, 0);
  __ofl_unlock();
  libc.threaded = libc.need_locks = true;
}

/* The stack has no guard, since the engine checks the stack pointer itself. */
static struct thread *allocate(const pthread_attr_t *attributes) {
  size_t stack_size = attributes->_a_stacksize, tls_alignment = __builtin_wasm_tls_align();
  size_t own_stack = attributes->_a_stackaddr ? 0 : __builtin_align_up(stack_size, STACK_ALIGNMENT);
  size_t size = own_stack + sizeof(struct thread) + tls_alignment + __builtin_wasm_tls_size();
  char *mapping = __rove_map_uncleared(size);
  if (!mapping)
    return NULL;
  char *high = own_stack ? mapping + own_stack : (char *)attributes->_a_stackaddr;
  struct thread *thread = (struct thread *)(mapping + own_stack);
  void *tls = __builtin_align_up((char *)(thread + 1), tls_alignment);
  *thread = (struct thread){
      .stack_top = __builtin_align_down(high, STACK_ALIGNMENT),
      .tls = tls,
      .record = {.self = &thread->record,
                 .dtv = tls,
                 .tsd = thread->keys,
                 .locale = &libc.global_locale,
                 .detach_state = attributes->_a_detach ? DT_DETACHED : DT_JOINABLE,
                 .robust_list.head = &thread->record.robust_list.head,
                 .map_base = (unsigned char *)mapping,
                 .map_size = size,
                 .stack = high,
                 .stack_size = stack_size,
                 .guard_size = attributes->_a_guardsize},
  };
  __rove_initialize_tls(tls);
  return thread;
}

/* Ids count up from the main thread's, and a lock has 30 bits for one. The caller holds the ring's lock. */
static int unused_id(pthread_t self) {
  enum { LAST_ID = 0x3ffffffe };
  static int latest;
  static bool has_wrapped;
  for (;;) {
    has_wrapped |= latest == LAST_ID;
    latest = (latest ?: self->tid) % LAST_ID + 1;
    pthread_t other = self->next;
    while (has_wrapped && other != self && other->tid != latest)
      other = other->next;
    if (!has_wrapped || other->tid != latest)
      return latest;
  }
}

static int create(pthread_t *created, const pthread_attr_t *attributes, enum kind kind, thread_routine routine,
                  void *argument) {
  pthread_attr_t defaults;
  if (!attributes) {
    pthread_attr_init(&defaults);
    attributes = &defaults;
  }
  /* As for any user of Linux without privileges. */
  if (attributes->_a_sched && attributes->_a_policy != SCHED_OTHER)
    return EPERM;
  if (!libc.threaded)
    start_locking();
  struct thread *thread = allocate(attributes);
  if (!thread)
    return EAGAIN;
  thread->kind = kind;
  thread->routine = routine;
  thread->argument = argument;

  /* The thread may end and be freed as soon as the ring is unlocked, and may read `*created` at once. */
  pthread_t self = __pthread_self(), new = *created = &thread->record;
  sigset_t mask = {0};
  __block_all_sigs(&mask);
  thread->signal_mask = mask;
  __tl_lock();
  new->tid = unused_id(self);
  bool has_started = __rove_host_thread_spawn(thread) != REFUSED;
  if (has_started) {
    new->prev = self;
    new->next = self->next;
    self->next = new->next->prev = new;
    running_threads += kind != WORKER;
  }
  __tl_unlock();
  __restore_sigs(&mask);
  if (!has_started)
    __syscall(SYS_munmap, new->map_base, new->map_size);
  return has_started ? 0 : EAGAIN;
}

int __pthread_create(pthread_t *created, const pthread_attr_t *attributes, thread_routine routine, void *argument) {
  bool is_c11 = attributes == __ATTRP_C11_THREAD;
  return create(created, is_c11 ? NULL : attributes, is_c11 ? C11 : POSIX, routine, argument);
}

weak_alias(__pthread_create, pthread_create);

int __rove_create_worker(pthread_t *created, const pthread_attr_t *attributes, thread_routine routine,
                         void *argument) {
  return create(created, attributes, WORKER, routine, argument);
}
