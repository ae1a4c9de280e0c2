// trap: stack overflow in the main thread
#include "check.h"

static int descend(volatile int *above) {
    volatile int frame[64] = {*above + work(100)};
    return descend(frame) + frame[0];
}

int main(void) { return descend(&(int){0}); }
