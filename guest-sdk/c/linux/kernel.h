/* What the guest's system calls share. */
#pragma once
#include <errno.h>
#include <stdbool.h>
#include <sys/syscall.h>

/* Defines a system call from pairs of a type and a name. It returns its result, or minus an error
 * number:
 *
 *   SYSCALL(munmap, char *, start, size_t, length) { ... }
 */
#define SYSCALL(name, ...)                                                                 \
  static inline long call_##name(EACH_PAIR(PARAMETER, __VA_ARGS__));                       \
  long(__sys_##name)(long a, long b, long c, long d, long e, long f) {                     \
    const long *next = (const long[]){a, b, c, d, e, f} + PAIRS(__VA_ARGS__);              \
    return (void)next, call_##name(EACH_PAIR(ARGUMENT, __VA_ARGS__));                      \
  }                                                                                        \
  static inline long call_##name(EACH_PAIR(PARAMETER, __VA_ARGS__))

#define PARAMETER(from_end, type, name) type name
#define ARGUMENT(from_end, type, name) (type) next[-from_end]
#define THIRTEENTH(a, b, c, d, e, f, g, h, i, j, k, l, m, ...) m
#define PAIRS(...) THIRTEENTH(__VA_ARGS__, 6, _, 5, _, 4, _, 3, _, 2, _, 1, 0, _)
#define JOIN(a, b) a##b
#define PAIRS_OF(count) JOIN(PAIRS_, count)
#define EACH_PAIR(each, ...) PAIRS_OF(PAIRS(__VA_ARGS__))(each, __VA_ARGS__)
#define PAIRS_0(each, ...)
#define PAIRS_1(each, type, name) each(1, type, name)
#define PAIRS_2(each, type, name, ...) each(2, type, name), PAIRS_1(each, __VA_ARGS__)
#define PAIRS_3(each, type, name, ...) each(3, type, name), PAIRS_2(each, __VA_ARGS__)
#define PAIRS_4(each, type, name, ...) each(4, type, name), PAIRS_3(each, __VA_ARGS__)
#define PAIRS_5(each, type, name, ...) each(5, type, name), PAIRS_4(each, __VA_ARGS__)
#define PAIRS_6(each, type, name, ...) each(6, type, name), PAIRS_5(each, __VA_ARGS__)

struct __pthread;

/* Another thread's copy of a thread-local variable, given the caller's own. It has its first value
 * from the moment that the thread is in musl's ring of threads. */
void *__rove_tls_of(struct __pthread *thread, void *own);
