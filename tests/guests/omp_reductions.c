/* Reductions combine in thread order, so their bits are the same whatever happens to the job. */
#include "check.h"
#include <omp.h>

struct digits {
    uint64_t value, scale;
};

/* Not commutative: the result spells out the order of combination. */
#pragma omp declare reduction(append : struct digits : \
    omp_out = (struct digits){omp_out.value * omp_in.scale + omp_in.value, omp_out.scale * omp_in.scale}) \
    initializer(omp_priv = (struct digits){0, 1})

static void in_thread_order(int round) {
    struct digits order = {9, 10};
    double terms[] = {1e16, 3.14, -1e16, 2.72}, sum = 0.1, expected = 0.1;
#pragma omp parallel reduction(append : order) reduction(+ : sum)
    {
        work(1000 * ((omp_get_thread_num() + round) % 4));
        order = (struct digits){omp_get_thread_num() + 1, 10};
        sum = terms[omp_get_thread_num()];
    }
    for (int thread = 0; thread < 4; thread++)
        expected += terms[thread];
    CHECK(order.value == 91234 && sum == expected);
}

static void every_operator(void) {
    int sum = 5, all = 1, any = 0, least = 1000, most = -1, bits = 0, mask = -1, parity = 0;
    long double product = 1;
    _Complex double turn = 0;
#pragma omp parallel for reduction(+ : sum, turn) reduction(* : product) reduction(&& : all) reduction(|| : any) \
    reduction(min : least) reduction(max : most) reduction(| : bits) reduction(& : mask) reduction(^ : parity)
    for (int i = 1; i <= 20; i++) {
        sum += i, product *= i, turn += __builtin_complex(1.0, (double)i);
        all = all && i > 0, any = any || i == 17;
        least = i < least ? i : least, most = i > most ? i : most;
        bits |= 1 << i, mask &= ~(1 << i), parity ^= i;
    }
    CHECK(sum == 215 && product == 2432902008176640000.0L && __real__ turn == 20 && __imag__ turn == 210);
    CHECK(all && any && least == 1 && most == 20 && bits == 0x1ffffe && mask == ~bits && parity == 20);
}

static void arrays_and_loops_without_barriers(int length) {
    int histogram[16] = {0}, *part = calloc(length, sizeof *part), first = 0, second = 0;
#pragma omp parallel
    {
#pragma omp for reduction(+ : histogram, part[2 : length - 2]) schedule(dynamic, 3)
        for (int i = 0; i < 160; i++)
            histogram[i % 16]++, part[2 + i % (length - 2)]++;
        CHECK(histogram[0] == 10 && histogram[15] == 10 && part[1] == 0 && part[2] == 20);
#pragma omp for reduction(+ : first) nowait
        for (int i = 0; i < 10; i++)
            first += i;
#pragma omp sections reduction(+ : second)
        {
            second += 1;
#pragma omp section
            second += 2;
        }
        CHECK(first == 45 && second == 3);
    }
    free(part);
}

static void scan(void) {
    int running = 0, prefix[100];
#pragma omp parallel for reduction(inscan, + : running)
    for (int i = 0; i < 100; i++) {
        running += i;
#pragma omp scan inclusive(running)
        prefix[i] = running;
    }
    CHECK(prefix[10] == 55 && prefix[99] == 4950);
}

int main(void) {
    double series = 0;
    for (int round = 0; round < 400; round++) {
        in_thread_order(round);
        every_operator();
        arrays_and_loops_without_barriers(10);
        scan();
#pragma omp parallel for reduction(+ : series)
        for (int i = 1; i < 5000; i++)
            series += 1.0 / (i + round);
    }
    printf("%a\n", series);
}
