/* Destructors of thread_local objects. libstdc++'s own version misses those that a destructor registers. */
#include <pthread.h>
#include <stdlib.h>

struct destructor {
  struct destructor *earlier;
  void (*function)(void *);
  void *object;
};

static _Thread_local struct destructor *latest;
static pthread_key_t thread_end;

/* A destructor may register others. */
static void destroy_all(void) {
  while (latest) {
    struct destructor destructor = *latest;
    free(latest);
    latest = destructor.earlier;
    destructor.function(destructor.object);
  }
}

static void at_thread_end(void *unused) { destroy_all(); }

static void install(void) {
  if (pthread_key_create(&thread_end, at_thread_end) || atexit(destroy_all))
    abort();
}

__attribute__((weak)) int __cxa_thread_atexit(void (*function)(void *), void *object, void *library) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, install);
  struct destructor *destructor = malloc(sizeof *destructor);
  if (!destructor)
    return -1;
  *destructor = (struct destructor){latest, function, object};
  latest = destructor;
  /* A key's destructor runs only if its value is not null. */
  return pthread_setspecific(thread_end, destructor);
}
