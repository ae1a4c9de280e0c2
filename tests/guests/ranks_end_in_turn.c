// ranks: 3
/* Copies of a program that knows no MPI. One that exits ends its own threads, and no other's. */
#include "ending.h"

int main(void) {
    start_bystanders();
    puts("done");
}
