// exit: 7
#include "ending.h"

static void *quit(void *unused) { exit(7); }

int main(void) {
    start_bystanders();
    start(quit);
    wait_for_ever(NULL);
}
