/* Local variables that are too large for the stack. The IR step has a procedure take each as it starts, and give it
 * back as it returns.
 *
 * A call gets the block that the last one gave back. So a variable starts as zero and keeps its values, which old code
 * relies on, as gfortran makes such variables static. Unlike those, calls that are active at once each have their own.
 */
#include <pthread.h>
#include <stdatomic.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>

struct block {
  struct block *next;
  max_align_t contents[];
};

/* The IR step makes one for each variable. */
struct home {
  struct block *_Atomic last;
  /* Only recursion and threads need more than one block. */
  struct block *others;
};

static pthread_mutex_t others_lock = PTHREAD_MUTEX_INITIALIZER;

static struct block *take_other(struct home *home) {
  pthread_mutex_lock(&others_lock);
  struct block *block = home->others;
  if (block) home->others = block->next;
  pthread_mutex_unlock(&others_lock);
  return block;
}

void *__rove_take_local(struct home *home, size_t bytes) {
  struct block *block = atomic_exchange(&home->last, NULL);
  if (!block) block = take_other(home);
  if (!block) block = calloc(1, sizeof *block + bytes);
  if (!block) {
    fprintf(stderr, "rove: there is no memory for a local variable of %zu bytes\n", bytes);
    abort();
  }
  return block->contents;
}

void __rove_give_back_local(struct home *home, char *contents) {
  struct block *other = atomic_exchange(&home->last, (struct block *)(contents - offsetof(struct block, contents)));
  if (!other) return;
  pthread_mutex_lock(&others_lock);
  other->next = home->others;
  home->others = other;
  pthread_mutex_unlock(&others_lock);
}

/* With -finit-local-zero this stands for malloc, from which automatic arrays come. */
void *__rove_zeroed_local(size_t bytes) { return calloc(1, bytes); }
