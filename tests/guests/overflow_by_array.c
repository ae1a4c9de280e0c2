// env: OMP_STACKSIZE=1M
// trap: stack overflow in OpenMP thread 2
/* The array reaches far past the stack, into memory that a write would not fault on. */
#include "check.h"
#include <omp.h>

__attribute__((noinline)) static int use_array(int bytes) {
    volatile char array[bytes];
    array[0] = 1;
    return array[0];
}

int main(void) {
#pragma omp parallel
    {
        work(5000000);
        CHECK(use_array(900 << 10));
#pragma omp barrier
        if (omp_get_thread_num() == 2)
            use_array(1500 << 10);
    }
}
