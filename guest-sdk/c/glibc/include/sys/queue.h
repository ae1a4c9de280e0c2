/* The linked lists of queue(7). A back link points at the pointer that points at the element. */
#ifndef _SYS_QUEUE_H_
#define _SYS_QUEUE_H_

#define _ROVE_EACH(it, first, next) for ((it) = (first); (it); (it) = (it)->next)

/* Puts `element` where `*link` points, in a list without back links. */
#define _ROVE_PUSH(link, element, next) ((element)->next = *(link), *(link) = (element))

/* Sets `link` to the pointer at `element`, in a list without back links. */
#define _ROVE_FIND(link, element, next) \
  while (*(link) != (element))          \
  (link) = &(*(link))->next

#define SLIST_HEAD(name, type) struct name { struct type *slh_first; }
#define SLIST_HEAD_INITIALIZER(head) {0}
#define SLIST_ENTRY(type) struct { struct type *sle_next; }
#define SLIST_INIT(head) ((void)((head)->slh_first = 0))
#define SLIST_EMPTY(head) (!(head)->slh_first)
#define SLIST_FIRST(head) ((head)->slh_first)
#define SLIST_NEXT(element, field) ((element)->field.sle_next)
#define SLIST_FOREACH(it, head, field) _ROVE_EACH(it, (head)->slh_first, field.sle_next)
#define SLIST_INSERT_HEAD(head, element, field) ((void)_ROVE_PUSH(&(head)->slh_first, element, field.sle_next))
#define SLIST_INSERT_AFTER(earlier, element, field) \
  ((void)_ROVE_PUSH(&(earlier)->field.sle_next, element, field.sle_next))
#define SLIST_REMOVE_HEAD(head, field) ((void)((head)->slh_first = (head)->slh_first->field.sle_next))
#define SLIST_REMOVE(head, element, type, field) \
  do { \
    struct type **__link = &(head)->slh_first; \
    _ROVE_FIND(__link, element, field.sle_next); \
    *__link = (*__link)->field.sle_next; \
  } while (0)

#define LIST_HEAD(name, type) struct name { struct type *lh_first; }
#define LIST_HEAD_INITIALIZER(head) {0}
#define LIST_ENTRY(type) struct { struct type *le_next, **le_prev; }
#define LIST_INIT(head) ((void)((head)->lh_first = 0))
#define LIST_EMPTY(head) (!(head)->lh_first)
#define LIST_FIRST(head) ((head)->lh_first)
#define LIST_NEXT(element, field) ((element)->field.le_next)
#define LIST_FOREACH(it, head, field) _ROVE_EACH(it, (head)->lh_first, field.le_next)
#define LIST_INSERT_HEAD(head, element, field) _ROVE_LIST_INSERT(&(head)->lh_first, element, field)
#define LIST_INSERT_AFTER(earlier, element, field) _ROVE_LIST_INSERT(&(earlier)->field.le_next, element, field)
#define LIST_INSERT_BEFORE(later, element, field) _ROVE_LIST_INSERT((later)->field.le_prev, element, field)
#define _ROVE_LIST_INSERT(link, element, field) \
  do { \
    __typeof__(&*(element)) __new = (element), *__link = __new->field.le_prev = (link); \
    if (*__link) \
      (*__link)->field.le_prev = &__new->field.le_next; \
    _ROVE_PUSH(__link, __new, field.le_next); \
  } while (0)
#define LIST_REMOVE(element, field) \
  do { \
    __typeof__(&*(element)) __old = (element), __next = *__old->field.le_prev = __old->field.le_next; \
    if (__next) \
      __next->field.le_prev = __old->field.le_prev; \
  } while (0)

#define STAILQ_HEAD(name, type) struct name { struct type *stqh_first, **stqh_last; }
#define STAILQ_HEAD_INITIALIZER(head) {0, &(head).stqh_first}
#define STAILQ_ENTRY(type) struct { struct type *stqe_next; }
#define STAILQ_INIT(head) ((void)(*((head)->stqh_last = &(head)->stqh_first) = 0))
#define STAILQ_EMPTY(head) (!(head)->stqh_first)
#define STAILQ_FIRST(head) ((head)->stqh_first)
#define STAILQ_NEXT(element, field) ((element)->field.stqe_next)
#define STAILQ_FOREACH(it, head, field) _ROVE_EACH(it, (head)->stqh_first, field.stqe_next)
#define STAILQ_INSERT_HEAD(head, element, field) _ROVE_STAILQ_INSERT(head, &(head)->stqh_first, element, field)
#define STAILQ_INSERT_TAIL(head, element, field) _ROVE_STAILQ_INSERT(head, (head)->stqh_last, element, field)
#define STAILQ_INSERT_AFTER(head, earlier, element, field) \
  _ROVE_STAILQ_INSERT(head, &(earlier)->field.stqe_next, element, field)
#define _ROVE_STAILQ_INSERT(head, link, element, field) \
  do { \
    __typeof__(&*(element)) __new = (element), *__link = (link); \
    if (!*__link) \
      (head)->stqh_last = &__new->field.stqe_next; \
    _ROVE_PUSH(__link, __new, field.stqe_next); \
  } while (0)
#define STAILQ_REMOVE_HEAD(head, field) STAILQ_REMOVE(head, (head)->stqh_first, , field)
#define STAILQ_REMOVE(head, element, type, field) \
  do { \
    __typeof__(&(head)->stqh_first) __link = &(head)->stqh_first; \
    _ROVE_FIND(__link, element, field.stqe_next); \
    if (!(*__link = (*__link)->field.stqe_next)) \
      (head)->stqh_last = __link; \
  } while (0)
#define STAILQ_CONCAT(head, other) \
  do { \
    if ((*(head)->stqh_last = (other)->stqh_first)) \
      (head)->stqh_last = (other)->stqh_last; \
    STAILQ_INIT(other); \
  } while (0)

#define SIMPLEQ_HEAD STAILQ_HEAD
#define SIMPLEQ_HEAD_INITIALIZER STAILQ_HEAD_INITIALIZER
#define SIMPLEQ_ENTRY STAILQ_ENTRY
#define SIMPLEQ_INIT STAILQ_INIT
#define SIMPLEQ_EMPTY STAILQ_EMPTY
#define SIMPLEQ_FIRST STAILQ_FIRST
#define SIMPLEQ_NEXT STAILQ_NEXT
#define SIMPLEQ_FOREACH STAILQ_FOREACH
#define SIMPLEQ_INSERT_HEAD STAILQ_INSERT_HEAD
#define SIMPLEQ_INSERT_TAIL STAILQ_INSERT_TAIL
#define SIMPLEQ_INSERT_AFTER STAILQ_INSERT_AFTER
#define SIMPLEQ_REMOVE_HEAD STAILQ_REMOVE_HEAD
#define SIMPLEQ_REMOVE STAILQ_REMOVE

#define TAILQ_HEAD(name, type) struct name { struct type *tqh_first, **tqh_last; }
#define TAILQ_HEAD_INITIALIZER(head) {0, &(head).tqh_first}
#define TAILQ_ENTRY(type) struct { struct type *tqe_next, **tqe_prev; }
#define TAILQ_INIT(head) ((void)(*((head)->tqh_last = &(head)->tqh_first) = 0))
#define TAILQ_EMPTY(head) (!(head)->tqh_first)
#define TAILQ_FIRST(head) ((head)->tqh_first)
#define TAILQ_NEXT(element, field) ((element)->field.tqe_next)
/* In a head as in an entry, the back link follows the forward one. So it leads from a link to the link's owner. */
#define TAILQ_LAST(head, name) (**(__typeof__(&(head)->tqh_last))((head)->tqh_last + 1))
#define TAILQ_PREV(element, name, field) (**(__typeof__(&(element)->field.tqe_prev))((element)->field.tqe_prev + 1))
#define TAILQ_FOREACH(it, head, field) _ROVE_EACH(it, (head)->tqh_first, field.tqe_next)
#define TAILQ_FOREACH_REVERSE(it, head, name, field) \
  for ((it) = TAILQ_LAST(head, name); (it); (it) = TAILQ_PREV(it, name, field))
#define TAILQ_INSERT_HEAD(head, element, field) \
  _ROVE_TAILQ_INSERT(&(head)->tqh_last, &(head)->tqh_first, element, field)
#define TAILQ_INSERT_TAIL(head, element, field) _ROVE_TAILQ_INSERT(&(head)->tqh_last, (head)->tqh_last, element, field)
#define TAILQ_INSERT_AFTER(head, earlier, element, field) \
  _ROVE_TAILQ_INSERT(&(head)->tqh_last, &(earlier)->field.tqe_next, element, field)
#define TAILQ_INSERT_BEFORE(later, element, field) \
  _ROVE_TAILQ_INSERT(&(later)->field.tqe_prev, (later)->field.tqe_prev, element, field)
#define _ROVE_TAILQ_INSERT(last, link, element, field) \
  do { \
    __typeof__(&*(element)) __new = (element), *__link = __new->field.tqe_prev = (link); \
    *(*__link ? &(*__link)->field.tqe_prev : (last)) = &__new->field.tqe_next; \
    _ROVE_PUSH(__link, __new, field.tqe_next); \
  } while (0)
#define TAILQ_REMOVE(head, element, field) \
  do { \
    __typeof__(&*(element)) __old = (element), __next = *__old->field.tqe_prev = __old->field.tqe_next; \
    *(__next ? &__next->field.tqe_prev : &(head)->tqh_last) = __old->field.tqe_prev; \
  } while (0)
#define TAILQ_CONCAT(head, other, field) \
  do { \
    if ((*(head)->tqh_last = (other)->tqh_first)) { \
      (other)->tqh_first->field.tqe_prev = (head)->tqh_last; \
      (head)->tqh_last = (other)->tqh_last; \
    } \
    TAILQ_INIT(other); \
  } while (0)
#endif
