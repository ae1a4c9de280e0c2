// trap: stack overflow in OpenMP thread 1
// checkpoints: 1
/* These frames take no guest stack at all. */
#include "check.h"
#include <omp.h>

static int (*volatile again)(int);
static int descend(int depth) { return again(depth + 1) ^ depth; }

int main(void) {
    again = descend;
#pragma omp parallel
    if (omp_get_thread_num() == 1)
        exit(descend(0));
}
