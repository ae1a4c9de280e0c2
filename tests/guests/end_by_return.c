// exit: 3
#include "ending.h"

int main(void) {
    start_bystanders();
    return 3;
}
