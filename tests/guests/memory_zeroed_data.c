/* Initialized data that the program has zeroed is not initialized again by a restore. */
#include "check.h"
#include <string.h>

static unsigned char table[3 << 20] = {[0 ...(3 << 20) - 1] = 0xa5};

int main(void) {
    unsigned char *volatile bytes = table;
    CHECK(bytes[12345] == 0xa5);
    memset(bytes, 0, sizeof table);
    work(20000000);
    for (size_t index = 0; index < sizeof table; index++)
        CHECK(bytes[index] == 0);
}
