/* The answers to `cpuid`. FMA is left out, since a program that chooses it would only be slower. */
#include <cpuid.h>
#include <string.h>

unsigned __rove_cpuid(unsigned leaf, unsigned subleaf, int number) {
    enum { EAX, EBX, ECX, EDX };
    enum { VENDOR, FEATURES, MORE_FEATURES = 7 };
    unsigned registers[4] = {0};
    if (leaf == VENDOR) {
        static const char name[] = "RoveRoveRove";
        registers[EAX] = MORE_FEATURES;
        memcpy(&registers[EBX], name, sizeof name - 1);
    } else if (leaf == FEATURES) {
        registers[ECX] = bit_SSE3 | bit_SSSE3 | bit_SSE4_1 | bit_SSE4_2 | bit_POPCNT;
        registers[ECX] |= bit_XSAVE | bit_OSXSAVE | bit_AVX;
        registers[EDX] = bit_MMX | bit_SSE | bit_SSE2;
    } else if (leaf == MORE_FEATURES && subleaf == 0) {
        registers[EBX] = bit_AVX2;
    }
    return registers[number];
}
