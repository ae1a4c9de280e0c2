#include <sys/queue.h>

#include "show.h"

static struct item {
  int is_listed;
  SLIST_ENTRY(item) single;
  LIST_ENTRY(item) list;
  STAILQ_ENTRY(item) queue;
  TAILQ_ENTRY(item) tail;
} items[8];

static SLIST_HEAD(, item) single = SLIST_HEAD_INITIALIZER(single);
static LIST_HEAD(, item) list = LIST_HEAD_INITIALIZER(list);
static STAILQ_HEAD(, item) queue = STAILQ_HEAD_INITIALIZER(queue), spare_queue = STAILQ_HEAD_INITIALIZER(spare_queue);
static TAILQ_HEAD(tails, item) tail = TAILQ_HEAD_INITIALIZER(tail), spare_tail = TAILQ_HEAD_INITIALIZER(spare_tail);

static void toggle(struct item *item, struct item *other, int way) {
  if (item->is_listed) {
    SLIST_REMOVE(&single, item, item, single);
    LIST_REMOVE(item, list);
    STAILQ_REMOVE(&queue, item, item, queue);
    TAILQ_REMOVE(&tail, item, tail);
  } else if (other->is_listed && way) {
    SLIST_INSERT_AFTER(other, item, single);
    LIST_INSERT_AFTER(other, item, list);
    STAILQ_INSERT_AFTER(&queue, other, item, queue);
    TAILQ_INSERT_AFTER(&tail, other, item, tail);
  } else if (other->is_listed) {
    SLIST_INSERT_HEAD(&single, item, single);
    LIST_INSERT_BEFORE(other, item, list);
    STAILQ_INSERT_HEAD(&queue, item, queue);
    TAILQ_INSERT_BEFORE(other, item, tail);
  } else {
    SLIST_INSERT_HEAD(&single, item, single);
    LIST_INSERT_HEAD(&list, item, list);
    STAILQ_INSERT_TAIL(&spare_queue, item, queue);
    STAILQ_CONCAT(&queue, &spare_queue);
    if (way)
      TAILQ_INSERT_HEAD(&spare_tail, item, tail);
    else
      TAILQ_INSERT_TAIL(&tail, item, tail);
    TAILQ_CONCAT(&tail, &spare_tail, tail);
  }
  item->is_listed ^= 1;
}

int main(void) {
  for (int i = 0; i < 500; i++) {
    struct item *it = &PICK(items), *other = &PICK(items);
    toggle(it, other, below(2));
    SLIST_FOREACH(it, &single, single) putchar('a' + (it - items));
    LIST_FOREACH(it, &list, list) putchar('A' + (it - items));
    STAILQ_FOREACH(it, &queue, queue) putchar('0' + (it - items));
    TAILQ_FOREACH(it, &tail, tail) putchar('a' + (it - items));
    TAILQ_FOREACH_REVERSE(it, &tail, tails, tail) putchar('A' + (it - items));
    printf(" %d\n", TAILQ_EMPTY(&tail));
  }
}
