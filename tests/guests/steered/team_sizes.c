/* Prints the team's size whenever it changes. */
#include "../check.h"
#include <omp.h>

int main(void) {
    for (int last = 0, size;; last = size) {
#pragma omp parallel
#pragma omp single
        size = omp_get_num_threads();
        if (size != last)
            printf("%d of %d;\n", size, omp_get_max_threads());
    }
}
