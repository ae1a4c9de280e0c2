// threads: 6
/* Threads that wait for each other by spinning go on with fewer cores than threads. */
#include "check.h"
#include <omp.h>

static int turn;
static volatile int plain_turn;

int main(void) {
    int passes = 0;
#pragma omp parallel
    for (int round = 0; round < 1200; round++) {
        int mine = round * omp_get_num_threads() + omp_get_thread_num(), seen;
        if (round % 3 == 0) {
            while (turn != mine) {
#pragma omp flush
            }
        } else if (round % 3 == 1) {
            do {
#pragma omp atomic read
                seen = turn;
            } while (seen != mine);
        } else {
            while (plain_turn != mine) {}
        }
#pragma omp flush
        slowly_increment(&passes);
#pragma omp flush
        plain_turn = mine + 1;
#pragma omp atomic update
        turn++;
    }
    CHECK(passes == 6 * 1200);
}
