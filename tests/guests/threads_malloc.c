// threads: 16
/* A thread that loses its core inside malloc must not leave the others spinning for ever. */
#include "check.h"
#include <omp.h>
#include <string.h>

int main(void) {
#pragma omp parallel
    {
        char *blocks[32] = {0}, mark = omp_get_thread_num();
        for (uint32_t step = 0; step < 20000; step++) {
            char **block = &blocks[step * 7 % 32];
            CHECK(!*block || (*block)[15] == mark);
            free(*block);
            CHECK(*block = malloc(16 + step * 131 % 3000));
            memset(*block, mark, 16);
        }
    }
}
