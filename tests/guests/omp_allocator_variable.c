// env: OMP_ALLOCATOR=omp_high_bw_mem_space:alignment=4096,pinned=true,pool_size=1000,fallback=null_fb
// checkpoints: 3
/* The default allocator has the variable's traits, and all threads share its one pool. */
#include <omp.h>

#include "check.h"

int main(void) {
    int served = 0;
    void *last = NULL;
#pragma omp parallel num_threads(4) reduction(+ : served)
    {
        work(1000000);
        void *block = omp_alloc(300, omp_null_allocator);
        CHECK((uintptr_t)block % 4096 == 0);
        served += block != NULL;
#pragma omp critical
        last = block ?: last;
    }
    CHECK(served == 3 && omp_alloc(300, omp_default_mem_alloc));
    omp_free(last, omp_null_allocator);
    CHECK(omp_alloc(400, omp_get_default_allocator()) && !omp_alloc(1, omp_null_allocator));
}
