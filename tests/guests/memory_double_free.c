// trap: abort
// says: has been freed already
// checkpoints: 3
#include "check.h"

int main(void) {
    void *volatile first = malloc(50000), *volatile second = malloc(50000);
    free(first);
    work(5000000);
    free(first);
    free(second);
}
