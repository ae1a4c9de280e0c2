/* Fortran's threadprivate variables. Flang does not mark one in the file that defines it, so it cannot be
 * thread-local. The main thread uses the variable itself, and each other thread gets a copy of its first
 * value when it first asks. */
#define _GNU_SOURCE
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The first value of a variable, without the zeros at its end. */
struct image {
  struct image *next;
  const void *variable;
  size_t size;
  char bytes[];
};

struct copy {
  struct copy *next;
  _Alignas(16) char bytes[];
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct image *images;
/* Each thread's list of copies. */
static pthread_key_t copies;

static _Noreturn void fail(void) {
  fputs("rove: there is no memory for a thread's copy of a threadprivate variable\n", stderr);
  abort();
}

static void free_copies(void *first) {
  for (struct copy *copy = first, *next; copy; copy = next) {
    next = copy->next;
    free(copy);
  }
}

/* No thread can have changed the variable before the first call for it. */
static const struct image *image_of(const char *variable, size_t size) {
  pthread_mutex_lock(&lock);
  if (!images && pthread_key_create(&copies, free_copies)) fail();
  struct image *image = images;
  while (image && image->variable != variable) image = image->next;
  if (!image) {
    while (size && !variable[size - 1]) size--;
    if (!(image = malloc(sizeof *image + size))) fail();
    *image = (struct image){images, variable, size};
    memcpy(image->bytes, variable, size);
    images = image;
  }
  pthread_mutex_unlock(&lock);
  return image;
}

__attribute__((noinline)) static void *first_use(void *variable, size_t size) {
  const struct image *image = image_of(variable, size);
  if (gettid() == getpid()) return variable;
  struct copy *copy = calloc(1, sizeof *copy + size);
  if (!copy) fail();
  copy->next = pthread_getspecific(copies);
  pthread_setspecific(copies, copy);
  return memcpy(copy->bytes, image->bytes, image->size);
}

/* `own` is thread-local, and starts as null. */
void *__rove_threadprivate(void *variable, const size_t *size, void **own) {
  return *own ?: (*own = first_use(variable, *size));
}
