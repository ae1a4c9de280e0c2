// trap: trap in thread 4: integer divide by zero
#include "ending.h"

static void *divide(void *zero) { return (void *)(100 / (intptr_t)zero); }

int main(void) {
    start_bystanders();
    start(divide);
    wait_for_ever(NULL);
}
