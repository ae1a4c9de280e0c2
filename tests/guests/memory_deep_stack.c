/* 50,000 frames with live values of every type, through indirect calls. */
#include "check.h"

typedef int32_t lanes __attribute__((vector_size(16)));
static uint64_t (*volatile steps[2])(int, uint64_t, double, lanes);

#define STEP(name, salt)                                                                     \
    static uint64_t name(int depth, uint64_t whole, double real, lanes vector) {             \
        if (depth == 50000)                                                                  \
            return work(10000000);                                                           \
        uint64_t below = steps[whole >> 40 & 1](depth + 1, whole * 6364136223846793005 + salt, \
                                                real * 1.00001 + salt, vector * 3 + depth);  \
        lanes mixed = vector * (int32_t)below;                                               \
        return below * 31 + whole + (uint64_t)real + mixed[0] + mixed[1] + mixed[2] + mixed[3]; \
    }
STEP(left, 1)
STEP(right, 3)

int main(void) {
    steps[0] = left, steps[1] = right;
    for (int round = 0; round < 2; round++)
        printf("%llx\n", (unsigned long long)left(0, round, 0.5, (lanes){1, 2, 3, 4}));
}
