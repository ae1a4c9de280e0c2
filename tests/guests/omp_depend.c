/* Random task graphs give what the same steps give in order. */
#include "check.h"
#include <omp.h>
#include <string.h>

enum { CELLS = 8, STEPS = 300 };

static void run(uint32_t *cells, uint32_t seed) {
    for (int step = 0; step < STEPS; step++) {
        seed = seed * 1664525 + 1013904223;
        uint32_t *to = &cells[seed >> 8 & 7], *from = &cells[seed >> 12 & 7], effort = seed >> 23;
        omp_depend_t object;
        switch (seed >> 16 & 15) {
        case 0:
#pragma omp task if (0) depend(inout : *to) depend(in : *from)
            *to = *to * 3 + *from;
            break;
        case 1:;
#pragma omp taskwait depend(inout : *to)
            *to ^= step;
            break;
        case 2:
        case 3:
#pragma omp task depend(mutexinoutset : *to)
            slowly_increment((int *)to);
            break;
        case 4:
#pragma omp task depend(iterator(i = 0 : CELLS), in : cells[i]) depend(inout : *to)
            *to += cells[0] + cells[3] + cells[7];
            break;
        case 5:;
#pragma omp depobj(object) depend(inout : *to)
#pragma omp task depend(depobj : object)
            *to *= 7;
#pragma omp depobj(object) destroy
            break;
        case 6:
#pragma omp task depend(inout : omp_all_memory)
            cells[1] += cells[6];
            break;
        default:
#pragma omp task depend(out : *to) depend(in : *from)
        {
            uint32_t read = *from;
            work(effort);
            *to = *to * 5 + read + step;
        }
        }
    }
}

int main(void) {
    for (uint32_t seed = 1; seed <= 60; seed++) {
        uint32_t in_order[CELLS] = {1}, by_tasks[2][CELLS] = {{1}, {1}};
        run(in_order, seed);
#pragma omp taskwait
#pragma omp parallel
        if (omp_get_thread_num() < 2)
            run(by_tasks[omp_get_thread_num()], seed);
        CHECK(!memcmp(in_order, by_tasks[0], sizeof in_order) && !memcmp(in_order, by_tasks[1], sizeof in_order));
    }
}
