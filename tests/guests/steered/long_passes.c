/* One pass over 1 GiB of untouched memory: by a plain loop, by memset, or by memmove. */
#include "../check.h"
#include <string.h>

enum { BYTES = 1 << 30 };

int main(int argc, char **argv) {
    uint32_t *volatile block = malloc(BYTES + 64), *words = block;
    CHECK(words);
    puts("begun");
    if (strcmp(argv[1], "memset") == 0)
        memset(words, 1, BYTES);
    else if (strcmp(argv[1], "memmove") == 0)
        memmove(words + 16, words, BYTES);
    else
        for (uint32_t index = 0; index < BYTES / 4; index++)
            words[index] = index;
    return block[5] == 77;
}
