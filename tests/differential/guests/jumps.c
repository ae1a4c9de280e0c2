/* Work between setjmp and longjmp, with jumps over several frames and past an inner setjmp. */
#include <setjmp.h>
#include <stdio.h>

static jmp_buf outer, inner;

static int descend(int depth, int round) {
  if (depth == 0)
    longjmp(round % 3 ? inner : outer, round + 1);
  printf("round %d, depth %d\n", round, depth);
  fflush(stdout);
  return descend(depth - 1, round) * depth + printf("never\n");
}

static void attempt(int round) {
  if (setjmp(inner) == 0)
    descend(round % 4, round);
  printf("inner caught round %d\n", round);
}

int main(void) {
  volatile int round = 0;
  if (setjmp(outer) != 0)
    printf("outer caught round %d\n", round++);
  while (round < 9) {
    attempt(round);
    round++;
  }
  puts("done");
}
