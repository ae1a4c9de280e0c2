/* The names of `mkstemp`, `mkdtemp` and `tmpnam`. */
#include <stdatomic.h>
#include <sys/random.h>
#include <unistd.h>

/* Fills in the template's XXXXXX. The process id is in the name, since ranks share their files, and a program may
 * remove its file and go on using the name. The count starts at random, since runs may share `/tmp` too. */
char *__randname(char *template) {
  static const char digits[] = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
  enum { BASE = sizeof digits - 1, PROCESS_ID_BITS = 22, FIRST_COUNTS = 4096 };
  static atomic_ulong next;
  unsigned long first = 0;
  if (!next && getrandom(&first, sizeof first, 0) > 0)
    next += first % FIRST_COUNTS;
  unsigned long number = next++ << PROCESS_ID_BITS | getpid();
  for (int place = 0; place < 6; place++, number /= BASE)
    template[place] = digits[number % BASE];
  return template;
}
