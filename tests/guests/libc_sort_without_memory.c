// memory: 32
// checkpoints: 3
/* qsort keeps equal elements in order even when it can get no memory to merge in. */
#include "check.h"

enum { COUNT = 20000 };

static struct particle {
    int cell, id;
} particles[COUNT];

static int by_cell(const void *a, const void *b) { return ((struct particle *)a)->cell > ((struct particle *)b)->cell; }

int main(void) {
    long sum = 0;
    for (int i = 0; i < COUNT; i++) {
        particles[i] = (struct particle){rand() % 100, i};
        sum += (long)particles[i].cell * i;
    }
    for (void *volatile block; (block = malloc(sizeof particles / 2));) {}
    qsort(particles, COUNT, sizeof *particles, by_cell);
    for (struct particle *it = particles; it < particles + COUNT; it++) {
        CHECK(it == particles || it[-1].cell < it->cell || (it[-1].cell == it->cell && it[-1].id < it->id));
        sum -= (long)it->cell * it->id;
    }
    CHECK(sum == 0);
}
