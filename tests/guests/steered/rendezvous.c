// elastic
// redividable: 4
/* Iteration 0 cannot end until another has run. On one core with one thread that never happens,
 * so each loop ends only if it is re-divided while it runs. */
#include "../check.h"
#include <string.h>

enum { COUNT = 1000 };
static volatile int another_has_run;

#define LOOP(name, ...)                                           \
    static int name(void) {                                       \
        int sum = 0;                                              \
        PRAGMA(omp parallel for reduction(+ : sum) __VA_ARGS__)   \
        for (int i = 0; i < COUNT; i++) {                         \
            while (i == 0 && !another_has_run) {}                 \
            another_has_run = 1;                                  \
            sum += i;                                             \
        }                                                         \
        return sum;                                               \
    }
LOOP(by_static, schedule(static))
LOOP(by_chunks, schedule(static, 600))
LOOP(by_dynamic, schedule(dynamic, 600))
LOOP(by_guided, schedule(guided))

int main(int argc, char **argv) {
    int (*loops[])(void) = {by_static, by_chunks, by_dynamic, by_guided};
    CHECK(loops[atoi(argv[1])]() == COUNT * (COUNT - 1) / 2);
}
